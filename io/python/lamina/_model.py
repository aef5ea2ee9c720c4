import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import from_native, to_native

Path: TypeAlias = str | os.PathLike[str]
Sizes: TypeAlias = Sequence[int | None]
Inputs: TypeAlias = ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]
Precision: TypeAlias = Literal["float32", "bfloat16", "int8"]
Device: TypeAlias = Literal["cpu", "cuda"]
Sampler: TypeAlias = Literal["greedy", "top_k", "top_p"]
Prompts = TypeVar("Prompts", str, list[str])


@dataclass(frozen=True)
class Endpoint:
    """One of a model's inputs or outputs. Its shape has the batch axis, and None where any size will do."""

    name: str
    shape: tuple[int | None, ...]
    dtype: str


@dataclass(frozen=True)
class Token:
    """A new token for the prompt at the place `prompt`. The `text` so far ends with the characters that it `added`."""

    prompt: int
    id: int
    added: str
    text: str


class Model:
    """What `load_model` gives. Many threads may use one at once, and none of them holds the GIL while it works."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native
        self.name = native.name()
        self.inputs = tuple(Endpoint(name, tuple(shape), dtype) for name, shape, dtype in native.inputs())
        self.outputs = tuple(Endpoint(name, tuple(shape), dtype) for name, shape, dtype in native.outputs())

    def __repr__(self) -> str:
        return f"<lamina.Model {self.name!r}>"

    def summary(self) -> str:
        """A table of the layers, with their output shapes and costs, for you to print."""
        return self._native.summary()

    def save(self, path: Path) -> None:
        """Saves for Keras 3, in the format that the name ends with: .keras, .h5, .json or .weights.h5."""
        self._native.save(os.fspath(path))

    def predict(
        self,
        x: Inputs,
        batch_size: int = 32,
        *,
        threads: int = 0,
        precision: Precision = "float32",
        device: Device = "cpu",
    ) -> Any:
        """Takes and gives an array, or a list or a dict of them, as in Keras. `threads=0` means one for each core."""
        arrays = [to_native(value, to.name, to.dtype) for value, to in zip(self._in_order(x), self.inputs, strict=True)]
        results = [from_native(array) for array in self._native.predict(arrays, batch_size, threads, precision, device)]
        if self._native.has_output_keys():
            return {output.name: result for output, result in zip(self.outputs, results, strict=True)}
        return results[0] if len(results) == 1 else results

    def generate(
        self,
        prompts: Prompts,
        max_length: int | None = None,
        *,
        sampler: Sampler = "top_k",
        temperature: float = 1,
        k: int | None = None,
        p: float = 0.1,
        seed: int | None = None,
        stop_token_ids: Sequence[int] | None = None,
        strip_prompt: bool = False,
        on_token: Callable[[Token], bool | None] | None = None,
        threads: int = 0,
        precision: Precision = "float32",
        device: Device = "cpu",
    ) -> Prompts:
        """Has one of KerasHub's causal language models go on from each prompt. `on_token` ends it by giving False."""

        # Python notices Ctrl-C only while it runs, so this is called even with no `on_token`.
        def goes_on(prompt: int, token_id: int, added: str, text: str) -> bool:
            answer = on_token(Token(prompt, token_id, added, text)) if on_token else None
            return answer is None or bool(answer)

        batch = _as_list(prompts)
        texts = self._native.generate(
            batch,
            max_length=max_length,
            sampler=sampler,
            temperature=temperature,
            k=k,
            p=p,
            seed=seed,
            stop_token_ids=stop_token_ids,
            strip_prompt=strip_prompt,
            on_token=goes_on,
            threads=threads,
            precision=precision,
            device=device,
        )
        return texts[0] if isinstance(prompts, str) else texts

    def _in_order(self, x: Any) -> list[Any]:
        names = [each.name for each in self.inputs]
        if isinstance(x, Mapping):
            if set(x) != set(names):
                raise _native.ArgumentError(f"the model's inputs are {names}, but got {list(x)}")
            return [x[name] for name in names]
        # For a single input, a list is its samples unless it has arrays.
        is_list = isinstance(x, list | tuple) and (len(names) > 1 or any(isinstance(item, np.ndarray) for item in x))
        values = list(x) if is_list else [x]
        if len(values) != len(names):
            raise _native.ArgumentError(f"the model's inputs are {names}, but got {len(values)}")
        return values


def _as_list(prompts: str | list[str]) -> list[str]:
    return [prompts] if isinstance(prompts, str) else list(prompts)


def load_model(
    source: Path | bytes,
    *,
    weights: Path | None = None,
    input_shapes: Sizes | Mapping[str, Sizes] | None = None,
    replacements: Mapping[str, str] | None = None,
    definitions: Mapping[str, object] | None = None,
    task: Literal["as_saved", "backbone", "causal_lm"] = "as_saved",
    compile: bool = True,
) -> Model:
    """Opens any file or folder that Keras saved, or a file's content. Nothing in it is run.

    `input_shapes`, without the batch axis, take the place of the file's. `replacements` give layers stand-ins, as in
    {"lambda": "Rescaling(scale=1/255)"}. `definitions` are the global values that a Lambda reads and its file lacks.
    `task` says what to make of a preset of KerasHub's.
    """
    shapes = {} if input_shapes is None else input_shapes if isinstance(input_shapes, Mapping) else {"": input_shapes}
    return Model(
        _native.load(
            source if isinstance(source, bytes) else os.fspath(source),
            None if weights is None else os.fspath(weights),
            {name: list(sizes) for name, sizes in shapes.items()},
            dict(replacements or {}),
            json.dumps(dict(definitions or {})),
            task,
            compile,
        )
    )
