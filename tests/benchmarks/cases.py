"""The names of the workloads and of their cached files. It imports no framework, so that the driver stays small."""

from dataclasses import dataclass
from pathlib import Path

MAIN = ["mlp", "mnist-cnn", "lstm", "transformer", "MobileNetV2", "EfficientNetB0", "ResNet50", "VGG16"]
OTHERS = ["gru", "unet", "DenseNet121", "MobileNetV3Small", "InceptionV3", "Xception"]

TOLERANCE = 2e-4  # relative to the largest of Keras' outputs
TOLERANCES = {"float32": TOLERANCE, "bfloat16": 2e-2, "int8": 5e-2}
NARROW = ["transformer", "MobileNetV2", "EfficientNetB0", "ResNet50", "VGG16"]


@dataclass(frozen=True)
class Case:
    """A workload at one batch size and one precision."""

    cache: Path
    name: str
    batch_size: int
    precision: str = "float32"

    def arguments(self) -> list[str]:
        return [str(self.cache), self.name, str(self.batch_size), self.precision]

    @staticmethod
    def parse(cache: str, name: str, batch_size: str, precision: str) -> "Case":
        return Case(Path(cache), name, int(batch_size), precision)

    @property
    def keras(self) -> Path:
        return self.cache / self.name / "model.keras"

    @property
    def folder(self) -> Path:
        return self.cache / self.name / f"batch-{self.batch_size}"

    @property
    def onnx(self) -> Path:
        return self.folder / ("int8.onnx" if self.precision == "int8" else "model.onnx")

    @property
    def tflite(self) -> Path:
        return self.folder / "model.tflite"

    @property
    def samples(self) -> Path:
        """To calibrate on."""
        return self.cache / self.name / "samples.npy"

    @property
    def for_lamina(self) -> Path:
        return self.keras.with_stem("calibrated") if self.precision == "int8" else self.keras

    def input(self, layout: str) -> Path:
        """The layout is "keras" or "onnx": the same numbers, with the axes in the order that each graph takes."""
        return self.folder / f"input-{layout}.npy"

    def expected(self, layout: str) -> Path:
        return self.folder / f"expected-{layout}.npy"
