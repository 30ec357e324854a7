"""Steps turn model-ready images into the features that a classifier compares."""

from eigendigits.steps.base import Step
from eigendigits.steps.deskew import Deskew
from eigendigits.steps.gradients import Gradients
from eigendigits.steps.pca import Pca

STEPS: list[type[Step]] = [Deskew, Gradients, Pca]

__all__ = ["STEPS", "Pca", "Step"]
