"""Starts lamina and the peers on chosen cores, checks their outputs, and times them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
from cases import TOLERANCES, Case
from peers import PEERS

# Runs a model for some seconds, and returns the shortest run in milliseconds.
Timer = Callable[[float], float]
Command = list[str | Path]

# Where lamina is further from float32 than its precision allows. The race goes on, and fails at its end.
too_rough: list[str] = []

ONNXRUNTIME_ONCE = """
import sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
numpy.save(sys.argv[3], session.run(None, {"input": numpy.load(sys.argv[2])})[0])
"""


def python(script: str, *arguments: str | Path) -> Command:
    return [sys.executable, "-B", Path(__file__).with_name(script), *arguments]


def pinned(threads: int) -> Callable[[], None]:
    """A `preexec_fn` that confines a process to one physical core for each thread."""
    cores = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores[siblings.read_text() if siblings.exists() else cpu] = cpu
    if threads > len(cores):
        sys.exit(f"{threads} threads need as many cores, and there are {len(cores)}")
    return partial(os.sched_setaffinity, 0, list(cores.values())[-threads:])  # the first core takes most interrupts


@contextmanager
def checked_output(title: str, case: Case, layout: str) -> Iterator[Path]:
    """A file for a contender to write, which must then agree with Keras. A peer that rounds may be further off."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "output.npy")
        yield path
        actual, expected = np.load(path), np.load(case.expected(layout))
    if actual.shape != expected.shape:
        sys.exit(f"{case.name}: the output of {title} has the shape {actual.shape}, and Keras' has {expected.shape}")
    error = np.abs(actual - expected).max() / np.abs(expected).max()
    allowed = TOLERANCES[case.precision]
    report = f"{case.name}: {title} is {error:.1e} from Keras, relative to the largest; {allowed:.0e} is allowed"
    if case.precision != "float32":
        print(report, file=sys.stderr)
        if title == "lamina" and not error <= allowed:
            too_rough.append(report)
    elif not error <= allowed:  # this catches NaN too
        sys.exit(report)


def lamina_command(lamina: Path, subcommand: str, case: Case, threads: int, *options: str | Path) -> Command:
    flags = ["--threads", str(threads), "--batch-size", str(case.batch_size), "--precision", case.precision]
    return [lamina, subcommand, case.for_lamina, *flags, *options]


def lamina_predict(lamina: Path, case: Case, threads: int, output: Path) -> Command:
    return lamina_command(lamina, "predict", case, threads, "--input", case.input("keras"), "--output", output)


def lamina_timer(lamina: Path, case: Case, threads: int) -> Timer:
    if case.precision == "int8":
        calibrate: Command = [lamina, "calibrate", case.keras, "--input", case.samples, "--output", case.for_lamina]
        subprocess.run(calibrate, check=True, stdout=sys.stderr)
    with checked_output("lamina", case, "keras") as output:
        subprocess.run(lamina_predict(lamina, case, threads, output), check=True, preexec_fn=pinned(threads))

    def timer(seconds: float) -> float:
        command = lamina_command(lamina, "bench", case, threads, "--seconds", str(seconds), "--json")
        return json.loads(subprocess.check_output(command, preexec_fn=pinned(threads)))["min_ms"]

    return timer


@contextmanager
def peer_timer(name: str, case: Case, threads: int) -> Iterator[Timer]:
    peer = PEERS[name]

    def reply() -> bytes:
        if line := worker.stdout.readline():
            return line
        log.seek(0)
        sys.exit(f"{log.read()}{case.name}: {peer.title} ended with status {worker.wait()}")

    def timer(seconds: float) -> float:
        with suppress(BrokenPipeError):  # the missing reply reports it
            worker.stdin.write(f"{seconds}\n".encode())
        return float(reply())

    worker = None
    with tempfile.TemporaryFile("w+") as log:  # the frameworks' chatter is shown only if they fail
        try:
            with checked_output(peer.title, case, peer.layout) as output:
                command = python("peers.py", name, str(threads), output, *case.arguments())
                pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0)
                worker = subprocess.Popen(command, preexec_fn=pinned(threads), **pipes)
                reply()
            yield timer
        finally:
            if worker:
                worker.kill()
                worker.communicate()


def first_result(command: Callable[[Path], Command], title: str, case: Case, layout: str) -> tuple[float, float]:
    """Seconds until the output was written, which leaves out the teardown, and peak megabytes."""
    with checked_output(title, case, layout) as output:
        pin, start = pinned(1), time.time()
        process = subprocess.Popen(command(output), preexec_fn=pin)
        # A child's peak starts at its parent's size, so this process must never hold a model or a framework.
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{case.name}: {title} ended with status {process.returncode}")
        return output.stat().st_mtime - start, usage.ru_maxrss * 1024 / 1e6


def lamina_cold_start(lamina: Path, case: Case) -> tuple[float, float]:
    return first_result(partial(lamina_predict, lamina, case, 1), "lamina", case, "keras")


def lamina_summary(lamina: Path, case: Case) -> float:
    """Milliseconds for the whole process."""
    pin, start = pinned(1), time.perf_counter()
    subprocess.run([lamina, "summary", case.keras], check=True, stdout=subprocess.DEVNULL, preexec_fn=pin)
    return 1e3 * (time.perf_counter() - start)


def onnxruntime_cold_start(case: Case) -> tuple[float, float]:
    command = [sys.executable, "-B", "-c", ONNXRUNTIME_ONCE, case.onnx, case.input("onnx")]
    return first_result(lambda output: [*command, output], "ONNX Runtime", case, "onnx")
