"""Steps turn model-ready images into the features that a classifier compares."""

from eigendigits.steps.align import Align
from eigendigits.steps.base import Step
from eigendigits.steps.deskew import Deskew
from eigendigits.steps.discriminant import Discriminant
from eigendigits.steps.genetic import Genetic
from eigendigits.steps.gradients import Gradients
from eigendigits.steps.ica import Ica
from eigendigits.steps.max_gradient import MaxGradient
from eigendigits.steps.pca import Pca
from eigendigits.steps.set_maximum import SetMaximum
from eigendigits.steps.standardise import Standardise
from eigendigits.steps.threshold import Threshold
from eigendigits.steps.whitened_pca import WhitenedPca

STEPS: list[type[Step]] = [
    Align,
    Deskew,
    Discriminant,
    Genetic,
    Gradients,
    Ica,
    MaxGradient,
    Pca,
    SetMaximum,
    Standardise,
    Threshold,
    WhitenedPca,
]

__all__ = ["STEPS", "Pca", "Step"]
