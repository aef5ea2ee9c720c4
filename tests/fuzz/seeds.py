"""Fills a folder with the seeds of one fuzzer, from the fixtures: seeds.py TARGET FOLDER."""

import base64
import bz2
import json
import sys
import tarfile
import zipfile
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures"
LARGEST = 100_000
SEPARATOR = b"<next file>"


def files(*patterns):
    return [path for pattern in patterns for path in sorted(FIXTURES.glob(pattern))]


def unpacked(pattern):
    """The files of each of those formats' fixtures, by name."""
    for path in files(f"formats/{pattern}.tar.xz"):
        with tarfile.open(path) as archive:
            yield {Path(entry.name).name: archive.extractfile(entry).read() for entry in archive if entry.isfile()}


def config():
    yield from (found["model.yaml"] for found in unpacked("*.yaml"))
    for listing in files("*.jsonl"):
        for row in map(json.loads, listing.read_text().splitlines()):
            if "model" in row:
                yield json.dumps(row["model"]).encode()
    for path in files("*/*.keras"):
        yield zipfile.ZipFile(path).read("config.json")


def keras():
    for path in files("*/*.keras"):
        yield path.read_bytes()
        archive = zipfile.ZipFile(path)
        yield archive.read("config.json") + archive.read("model.weights.h5")


def h5():
    return (path.read_bytes() for path in files("*/*.h5") if "weights" not in path.name)


def npy():
    return (path.read_bytes() for path in files("arrays/*"))


def bytecode():
    for row in map(json.loads, (FIXTURES / "lambdas.jsonl").read_text().splitlines()):
        yield from map(base64.b64decode, row["codes"])


def pickle():
    yield from (found["model.pkl"] for found in unpacked("*.pickle"))
    for found in unpacked("*.joblib"):
        yield from (found["model.joblib"], bz2.decompress(found["model.joblib"]))


def checkpoint():
    for found in unpacked("*"):
        parts = [content for word in (".index", ".data-") for name, content in found.items() if word in name]
        if parts:
            yield SEPARATOR.join([*parts, found.get("model.json", b"")])


def graph():
    for found in unpacked("*"):
        for name in found.keys() & {"saved_model.pb", "model.pb", "model.json"}:
            yield SEPARATOR.join([found[name], found.get("keras_metadata.pb", b"")])


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    makers = {make.__name__: make for make in (config, keras, h5, npy, bytecode, pickle, checkpoint, graph)}
    for index, seed in enumerate(makers[sys.argv[1]]()):
        if len(seed) <= LARGEST:
            (folder / f"seed-{index}").write_bytes(seed)
