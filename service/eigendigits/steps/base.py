"""The interface of a step."""

from abc import abstractmethod
from typing import ClassVar, Self

from numpy.random import Generator

from eigendigits.arrays import Array, Floats, Ints
from eigendigits.errors import NotExportableError
from eigendigits.estimator import Estimator
from eigendigits.numerics.calls import Call, in_fixed_arrays
from eigendigits.symbolic.tensor import Tensor


class Step(Estimator):
    """Turns a batch of images (N, H, W) or vectors (N, D) into another, row by row."""

    needs_images: ClassVar[bool] = False
    """Whether it must come before any step that gives vectors."""
    gives_vectors: ClassVar[bool] = False
    """Whether its output has lost the rows and columns."""
    learns: ClassVar[bool] = True
    """Whether `fit` depends on more than the size of the images."""

    def fit(self, batch: Array, labels: Ints, rng: Generator) -> Self:
        """Return a copy that has learned what it needs from the training data."""
        return self

    @abstractmethod
    def transform(self, batch: Array) -> Floats:
        """Return the batch after this step, as float32."""

    def transform_with_loss(self, batch: Array) -> tuple[Floats, Floats | None]:
        """Also return the squared length that each row loses, if the step is a projection."""
        return self.transform(batch), None

    def run(self, batch: Array, call: Call) -> tuple[Floats, Floats | None]:
        """The same, in calls that can be replayed. Kernels are best given to `call` itself."""
        output, loss = in_fixed_arrays(call, lambda: self.transform_with_loss(batch))
        return output, loss

    def export(self, batch: Tensor) -> Tensor:
        """Record `transform` of a float32 batch in an ONNX graph."""
        raise NotExportableError.of(f"the step {self.name}")

    def export_with_loss(self, batch: Tensor) -> tuple[Tensor, Tensor | None]:
        """Record `transform_with_loss`."""
        return self.export(batch), None
