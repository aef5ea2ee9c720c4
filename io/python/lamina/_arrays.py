"""Arrays on their way to a model and back. One that is contiguous and has the model's dtype is not copied."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import ArgumentError

if TYPE_CHECKING:
    from ._native import Array


def to_native(value: ArrayLike, name: str, dtype: str) -> Array:
    if dtype == "string":
        texts = np.asarray(value, object)
        return list(texts.shape), [_encoded(text, name) for text in texts.flat]
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"the input {name!r} takes {dtype}, but got {array.dtype}")
    if dtype.startswith("int") and array.size and not np.can_cast(array.dtype, dtype):
        limits = np.iinfo(dtype)
        if not (limits.min <= array.min().item() and array.max().item() <= limits.max):
            raise ArgumentError(f"the input {name!r} has a number that {dtype} cannot hold")
    return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def from_native(array: Array) -> NDArray[Any]:
    if not isinstance(array, tuple):
        return array
    shape, texts = array
    return np.array([text.decode(errors="surrogateescape") for text in texts], object).reshape(shape)


def _encoded(text: object, name: str) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    if isinstance(text, bytes):
        return bytes(text)
    raise ArgumentError(f"the input {name!r} takes strings, but got {type(text).__name__}")
