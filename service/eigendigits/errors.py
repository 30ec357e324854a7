"""The one exception tree. Each message names the cause and, where there is one, the cure."""

import warnings
from importlib.util import find_spec
from typing import ClassVar, Self


class EigenDigitsError(Exception):
    """Something that the caller can put right."""

    code: ClassVar[str] = "error"
    """The stable name of this kind of error in HTTP replies."""

    def __init__(self, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.index = index
        """The position of the image at fault, in a batch."""

    def about(self, subject: str, index: int | None = None) -> Self:
        """Complete a message such as "is cut short" with what it speaks of."""
        return type(self)(f"{subject} {self}", index)

    def anew(self) -> Self:
        """Return a copy without a traceback, which would keep a whole request in memory."""
        return type(self)(str(self), self.index)


class UnparsableError(EigenDigitsError):
    """Bytes that claim a known format and break its rules."""

    code = "unparsable"


class UnknownFormatError(EigenDigitsError):
    """Bytes in none of the formats that are read."""

    code = "unknown_format"


class BadValueError(EigenDigitsError, ValueError):
    """An image or option that is well formed and cannot be used."""

    code = "bad_value"


class LimitError(EigenDigitsError):
    """Input past a stated limit."""

    code = "past_limit"


class UnknownModelError(EigenDigitsError):
    """A name or version that the registry does not hold."""

    code = "unknown_model"


class DigestError(EigenDigitsError):
    """A model other than the one whose digest was asked for."""

    code = "digest_mismatch"


class ArtifactError(EigenDigitsError):
    """A stored version that is damaged, or written by a newer release."""

    code = "bad_artifact"


class RegistryError(EigenDigitsError):
    """A change to the registry that is refused or could not be written."""

    code = "registry_error"


class RecipeError(EigenDigitsError):
    """A recipe that is wrong in itself, or cannot be fitted to the data."""

    code = "bad_recipe"


class NotExportableError(BadValueError):
    """A model that has no ONNX graph."""

    @classmethod
    def of(cls, part: str) -> Self:
        return cls(f"{part} cannot be exported to ONNX; train with a recipe that does without it")


class FormError(BadValueError):
    """A form file with a mistake in it."""

    code = "bad_form"


class UnknownFormError(EigenDigitsError):
    """A name that the folder of forms does not hold."""

    code = "unknown_form"


class DatasetError(EigenDigitsError):
    """Training or test data that cannot be read."""

    code = "bad_dataset"


class OutputError(EigenDigitsError):
    """A file that could not be written."""

    code = "output_error"


class MissingExtraError(EigenDigitsError, ImportError):
    """An optional package that is not installed."""

    code = BadValueError.code


class EigenDigitsWarning(UserWarning):
    """The work was done, but not quite as asked."""


def warn(message: str) -> None:
    warnings.warn(message, EigenDigitsWarning, stacklevel=3)


def require_extra(module: str, extra: str, need: str) -> None:
    """Name the extra that brings a module, if that is missing."""
    if find_spec(module) is None:
        raise MissingExtraError(f"{need}; install it with: pip install 'eigendigits[{extra}]'")
