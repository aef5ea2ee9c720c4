"""The Python module of 0.2.0, with every keyword."""

from pathlib import Path
from tempfile import TemporaryDirectory

import lamina
import numpy as np

TESTS = Path(__file__).parents[2]
RUNNING = {"threads": 1, "precision": "float32", "device": "cpu"}

model = lamina.load_model(
    source=TESTS / "released/0.1.0/files/sums.keras",
    weights=None,
    input_shapes=(2,),
    replacements={"echo": "Rescaling(scale=2)"},
    definitions={},
    task="as_saved",
    compile=False,
)
assert [(x.name, x.shape, x.dtype) for x in model.inputs] == [("x", (None, 2), "float32")]
assert len(model.outputs) == 1 and "Total params: 6" in model.summary()
with TemporaryDirectory() as folder:
    model.save(path=Path(folder) / "m.keras")
    again = lamina.load_model((Path(folder) / "m.keras").read_bytes())
assert again.predict(x=np.array([[2, 3]]), batch_size=1, **RUNNING).tolist() == [[11, 12]]

tokens = []
text = lamina.load_model(TESTS / "fixtures/released/0.2.0/llama3.keras").generate(
    prompts="raft",
    max_length=8,
    sampler="top_p",
    temperature=1,
    k=2,
    p=0.5,
    seed=1,
    stop_token_ids=[],
    strip_prompt=False,
    on_token=tokens.append,
    **RUNNING,
)
assert text.startswith("raft") and isinstance(tokens[0], lamina.Token)
assert [type(getattr(tokens[0], field)) for field in ("prompt", "id", "added", "text")] == [int, int, str, str]

for error in (lamina.ArgumentError, lamina.ShapeError, lamina.FormatError):
    assert issubclass(error, lamina.Error) and issubclass(error, ValueError)
assert issubclass(lamina.IoError, OSError) and isinstance(lamina.__version__, str)
