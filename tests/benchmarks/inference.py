"""Times lamina against OpenVINO, ONNX Runtime, LiteRT and Keras, after checking that all agree with Keras.

The contenders take turns on the same cores, and the shortest run of each counts.
"""

import argparse
import hashlib
import importlib.metadata
import math
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import contenders
import numpy as np
from cases import MAIN, NARROW, OTHERS, TOLERANCES, Case
from peers import PEERS

# The cached files are stale when one of these changes.
RECIPE = ["onnx_graph.py", "prepare.py", "requirements.txt", "workloads.py"]


def positive(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return value

    return number


def parse_arguments() -> argparse.Namespace:
    groups = f"Main workloads: {', '.join(MAIN)}. Others: {', '.join(OTHERS)}."
    parser = argparse.ArgumentParser("tests/benchmarks/run", description=__doc__, epilog=groups)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="default: the main ones, or ResNet50 for --cold-start")
    add("--others", action="store_true", help="the second group of workloads, in place of the default")
    add("--batch-size", type=positive(int), default=1, metavar="N", help="default: 1")
    add("--precision", choices=TOLERANCES, default="float32", help="default: float32")
    add("--threads", type=positive(int), metavar="N", help="default: 1, or 2 for --scaling")
    add("--rounds", type=positive(int), default=5, metavar="N", help="turns for each contender (default: 5)")
    add("--seconds", type=positive(float), default=0.4, metavar="S", help="length of a turn (default: 0.4)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--peers", type=lambda text: text.split(","), metavar="A,B", help=f"some of {','.join(PEERS)}")
    mode("--scaling", action="store_true", help="lamina on several threads against lamina on one")
    mode("--cold-start", action="store_true", help="time to the first result and peak memory, against ONNX Runtime")
    mode("--summary", action="store_true", help="time `lamina summary`, from the start of the process to its end")
    add("--lamina", type=Path, required=True, help=argparse.SUPPRESS)
    add("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()

    usual = MAIN if options.precision == "float32" else NARROW
    able = [name for name, peer in PEERS.items() if options.precision in peer.precisions]
    options.workloads += OTHERS if options.others else []
    options.workloads = options.workloads or (["ResNet50"] if options.cold_start else usual)
    options.peers = options.peers or able
    options.threads = options.threads or (2 if options.scaling else 1)
    for kind, names, known in ("workload", options.workloads, MAIN + OTHERS), ("peer", options.peers, able):
        if unknown := [name for name in names if name not in known]:
            parser.error(f"there is no {kind} {unknown[0]!r}: choose from {', '.join(known)}")
    if options.cold_start and options.threads != 1:
        parser.error("--cold-start runs on one thread")
    if not shutil.which(options.lamina):
        parser.error(f"{options.lamina} is not an executable")
    return options


def prepare(case: Case) -> None:
    recipe = hashlib.sha256(b"".join(Path(__file__).with_name(name).read_bytes() for name in RECIPE)).hexdigest()
    stamp = case.keras.with_name(f"recipe-{recipe[:16]}")
    if not stamp.exists():
        shutil.rmtree(stamp.parent, ignore_errors=True)
        stamp.parent.mkdir(parents=True)
        stamp.touch()
    if not (case.keras.exists() and case.onnx.exists()):
        print(f"Writing {case.folder}", file=sys.stderr)
        command, environment = contenders.python("prepare.py", *case.arguments()), {"KERAS_BACKEND": "tensorflow"}
        result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{result.stderr}{case.name}: writing its files ended with status {result.returncode}")


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print_row("---", *["--:"] * (len(cells) - 1))


def interleave(timers: list[contenders.Timer], options: argparse.Namespace) -> np.ndarray:
    return np.min([[timer(options.seconds) for timer in timers] for _ in range(options.rounds)], axis=0)


def compare_peers(cases: list[Case], options: argparse.Namespace) -> list[str]:
    print_header("ms", "lamina", *(PEERS[name].title for name in options.peers), "Fastest peer / lamina")
    for case in cases:
        with ExitStack() as workers:
            timers = [contenders.lamina_timer(options.lamina, case, options.threads)]
            for name in options.peers:
                timers.append(workers.enter_context(contenders.peer_timer(name, case, options.threads)))
            times = interleave(timers, options)
        print_row(case.name, *map(figure, times), f"{times[1:].min() / times[0]:.2f}")
    return [*options.peers, "keras"]


def compare_threads(cases: list[Case], options: argparse.Namespace) -> list[str]:
    print_header("ms", "1 thread", f"{options.threads} threads", "Speed-up")
    for case in cases:
        timers = [contenders.lamina_timer(options.lamina, case, threads) for threads in (1, options.threads)]
        one, several = interleave(timers, options)
        print_row(case.name, figure(one), figure(several), f"{one / several:.2f}")
    return []


def compare_cold_starts(cases: list[Case], options: argparse.Namespace) -> list[str]:
    print_header("Cold start", "lamina", "ONNX Runtime", "ONNX Runtime / lamina")
    for case in cases:
        rounds = [
            (contenders.lamina_cold_start(options.lamina, case), contenders.onnxruntime_cold_start(case))
            for _ in range(1 + options.rounds)
        ]
        best = np.min(rounds[1:], axis=0)  # the first round fills the page cache
        for quantity, (ours, theirs) in zip(("seconds to the first result", "peak MB"), best.T, strict=True):
            print_row(f"{case.name}, {quantity}", figure(ours), figure(theirs), f"{theirs / ours:.2f}")
    return ["onnxruntime"]


def time_summaries(cases: list[Case], options: argparse.Namespace) -> list[str]:
    print_header("ms, for a new process", "lamina summary")
    for case in cases:
        print_row(
            case.name, figure(min(contenders.lamina_summary(options.lamina, case) for _ in range(options.rounds)))
        )
    return []


def print_conditions(packages: list[str], options: argparse.Namespace) -> None:
    versions = [subprocess.check_output([options.lamina, "--version"], text=True).strip()]
    versions += [f"{package} {importlib.metadata.version(package)}" for package in packages]
    cpu = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    turns = "" if options.cold_start or options.summary else f" of {options.seconds:g} s"
    print(f"\nPrecision: {options.precision}. Batch size: {options.batch_size}.", end=" ")
    print(f"Threads: {options.threads}. Rounds: {options.rounds}{turns}.")
    print(f"Versions: {', '.join(versions)}.")
    print(f"CPU: {cpu[1] if cpu else platform.machine()}.")


def main() -> None:
    options = parse_arguments()
    os.environ |= {"CUDA_VISIBLE_DEVICES": "", "ORT_DISABLE_TELEMETRY": "1"}
    contenders.pinned(options.threads)  # with too few cores, fail before the slow part
    cases = [
        Case(options.cache, name, options.batch_size, options.precision) for name in dict.fromkeys(options.workloads)
    ]
    for case in cases:
        prepare(case)
    compare = compare_cold_starts if options.cold_start else compare_threads if options.scaling else compare_peers
    print_conditions((time_summaries if options.summary else compare)(cases, options), options)
    if contenders.too_rough:
        sys.exit("\n".join(contenders.too_rough))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{' '.join(map(str, error.cmd))} ended with status {error.returncode}")
