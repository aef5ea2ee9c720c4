"""Fills a folder with the seeds of one fuzzer, from the fixtures: seeds.py TARGET FOLDER."""

import base64
import json
import sys
import zipfile
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures"
LARGEST = 100_000


def files(*patterns):
    return [path for pattern in patterns for path in sorted(FIXTURES.glob(pattern))]


def config():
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


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate({make.__name__: make for make in (config, keras, h5, npy, bytecode)}[sys.argv[1]]()):
        if len(seed) <= LARGEST:
            (folder / f"seed-{index}").write_bytes(seed)
