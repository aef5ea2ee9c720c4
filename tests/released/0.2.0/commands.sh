#!/usr/bin/env bash
# The flags and the keys of the JSON that 0.2.0 added. Its argument is the executable.
set -euo pipefail
trap 'echo "line $LINENO failed" >&2' ERR
lamina=$(realpath "$1")
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$here"/files/* "$here"/../0.1.0/files/* "$here"/../../fixtures/released/0.2.0/* "$here"/../../fixtures/hub/*.zip "$scratch"
cd "$scratch"

run() { "$lamina" "$@" >printed 2>messages || { cat messages >&2 && return 1; }; }
has() { for part; do grep -qF -- "$part" printed || return; done; }
has_keys() { for key; do has "\"$key\":" || return; done; }

# sums.keras gives x0 + x1 + 1 and x0 + x1 + 2. x.npy and table.csv have the sample (2, 3), and y.npy zeros.
run predict sums.keras table.csv:a,b --precision bfloat16 --define unused=1 -o out.csv
grep -q "6,7" out.csv
run predict sums.keras x.npy --json
has_keys samples outputs name shape dtype values
run predict sums.keras x.npy --top 1 --labels labels.txt --json
has_keys top index score label
run calibrate sums.keras --input x.npy --output narrow.keras --tolerance 0.5 --batch-size 1 --json
has_keys int8_weights kept_weights error
run evaluate narrow.keras --input x.npy --target y.npy --precision int8
has "loss: 6.5"
run diff narrow.keras --input x.npy --precision int8 --json
has_keys errors layer error
run fit sums.keras --input x.npy --target y.npy --class-weights 2,1 --plot curves.svg --output fitted.keras --json
has '"loss": [13.0]'
[[ -s curves.svg ]]
run bench sums.keras --train --seconds 0.01 --json
has_keys median_ms min_ms runs

run predict bert.keras --text raft --text otter --echo --sequence-length 8
has raft otter
run summary gpt2.zip --task backbone --json
has_keys layers
run generate gpt2.zip --task causal-lm --prompt raft --max-length 8 --sampler top-p --k 2 --p 0.5 --temperature 1 \
  --seed 1 --stop r --json
has '"texts": ["raft'
run generate llama3.keras --prompt raft --max-length 8 --sampler greedy --strip-prompt
mkdir -p reviews/bad reviews/good
echo raft >reviews/bad/1.txt
echo otter >reviews/good/1.txt
run fit distil-bert.zip --num-classes 2 --lora-rank 2 --input reviews --output tuned.keras --json
has_keys history loss
run summary --help
has --start-token --end-token
