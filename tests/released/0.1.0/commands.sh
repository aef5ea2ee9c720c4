#!/usr/bin/env bash
# Commands written against 0.1.0: every flag, and every key of the JSON. Its argument is the executable.
set -euo pipefail
trap 'echo "line $LINENO failed" >&2' ERR
lamina=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "${BASH_SOURCE[0]}")"/files/* "$scratch"
cd "$scratch"

# Runs lamina, which must succeed and print each of the parts, separated by |, of the first argument.
prints() {
  local output part parts
  output=$("$lamina" "${@:2}" 2>messages) || { cat messages >&2 && return 1; }
  IFS='|' read -ra parts <<<"$1"
  for part in "${parts[@]}"; do
    [[ $output == *"$part"* ]] || { echo "lamina ${*:2}: no $part in $output" >&2 && return 1; }
  done
}
keys() { printf '"%s":|' "$@"; }

# sums.keras gives x0 + x1 + 1 and x0 + x1 + 2, and is compiled with SGD and "mae". x.npy is [[2, 3]], and y.npy zeros.
prints "." --version
prints "predict" --help
prints "dense|Total params: 6" summary sums.keras --expand
prints "$(keys name saved_by total_params trainable_params weight_bytes batch_size activation_bytes flops inputs outputs \
  shape dtype layers class_name output_shapes params inbound problems hints)" summary sums.keras --json
prints '"total_params": 8' summary - --json --input-shape 3 --backend tensorflow --ignore-unknown-options <sums.keras
prints "$(keys inputs axes axis name minimum maximum step remainders other_sizes outputs size receptive_field ties)" \
  sizes pooled.keras --json --input-shape image=None,None,1
prints "height" sizes pooled.keras
prints "digraph" plot sums.keras --no-expand
prints "" plot sums.keras --output sums.dot
[[ -s sums.dot ]]

prints "6|7" predict sums.keras x.npy --threads 1 --batch-size 1 --device cpu
prints "7.0000|second" predict sums.keras --input x=x.npy --top 1 --labels labels.txt
prints "4|6" predict sums.keras --input x.npy --replace 'echo=Rescaling(scale=2)' --layer echo
prints "255" predict pooled.keras white.png --scale 0..255
prints "" predict sums.keras --input x.npy --output dense=out.npy
prints "14|15" predict sums.keras out.npy

prints "" convert sums.keras --output s.keras --output s.h5 --output s.hdf5 --output s.json --output s.weights.h5
prints "6|7" predict s.json --weights s.weights.h5 x.npy
prints "6|7" predict s.hdf5 x.npy
prints "" convert sums.keras --replace 'echo=Rescaling(scale=2)' --output twice.keras
prints "$(keys differences kind layer item description compared_weights divergence error)" \
  diff sums.keras twice.keras --input x.npy --tolerance 1e-3 --json
prints '"differences": []' diff s.json s.json --weights s.weights.h5 --other-weights s.h5 --json

prints '"loss": 6.5' evaluate sums.keras --input x.npy --target y.npy --json
prints "loss: 42.5|mae: 6.5" evaluate sums.keras --input x.npy --target y.npy --loss mse --metric mae --batch-size 1
# A step at the rate r lowers each output by (2 * 2 + 3 * 3 + 1) * r / 2.
prints '{"history": {"loss": [6.5, 3.0]}}' fit sums.keras --input x.npy --target y.npy --output fitted.keras --epochs 2 \
  --optimizer sgd --learning-rate 0.5 --no-shuffle --seed 1 --batch-size 1 --threads 1 --json
prints "val_loss" fit fitted.keras --input pair.npy --target pair.npy --validation-split 0.5 --output fitted.keras --json
prints "$(keys median_ms min_ms runs layers layer kernels flops)" bench sums.keras --seconds 0.01 --profile --json

# Weights that the release saved apart, of a model whose attention is called with keywords.
prints '"differences": []' diff keywords.keras keywords.keras --other-weights keywords.weights.h5 --json
