"""Reads handwritten digits by eigenspace projection and nearest neighbours."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from eigendigits.errors import EigenDigitsError, EigenDigitsWarning

if TYPE_CHECKING:
    from eigendigits.model.answers import Answer, Answers, Reconstruction
    from eigendigits.model.fitted import Model
    from eigendigits.model.reader import Reader
    from eigendigits.model.registry import load
    from eigendigits.reading.results import Reading
    from eigendigits.training.evaluate import evaluate
    from eigendigits.training.teach import teach
    from eigendigits.training.train import train

__all__ = [
    "Answer",
    "Answers",
    "EigenDigitsError",
    "EigenDigitsWarning",
    "Model",
    "Reader",
    "Reading",
    "Reconstruction",
    "evaluate",
    "load",
    "teach",
    "train",
]

# Imported on first use, so that the service never loads the trainer and `--help` is quick.
_HOMES = {
    "Answer": "model.answers",
    "Answers": "model.answers",
    "Model": "model.fitted",
    "Reader": "model.reader",
    "Reading": "reading.results",
    "Reconstruction": "model.answers",
    "evaluate": "training.evaluate",
    "load": "model.registry",
    "teach": "training.teach",
    "train": "training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
