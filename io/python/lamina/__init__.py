"""Opens, inspects, runs and converts any model that Keras saved, without Keras."""

from ._model import Endpoint, Model, Token, load_model
from ._native import ArgumentError, Error, FormatError, IoError, ShapeError, version

__version__ = version

__all__ = ["ArgumentError", "Endpoint", "Error", "FormatError", "IoError", "Model", "ShapeError", "Token", "load_model"]
