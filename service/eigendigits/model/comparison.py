"""Whether two versions' validation errors were measured alike, and so may be compared."""

from collections.abc import Mapping

from eigendigits.model.artifact import Manifest
from eigendigits.model.fitted import Model
from eigendigits.model.record import in_words


def is_inherited(version: Manifest) -> bool:
    """A taught digit model keeps its parent's figures. A reader's lesson is validated."""
    return version.kind == Model.kind and version.parent is not None


def has_own_error(version: Manifest) -> bool:
    return version.validation.error_rate is not None and not is_inherited(version)


def are_comparable(first: Manifest, second: Manifest) -> bool:
    return _writers(first) == _writers(second) and bool(_evidence(first) & _evidence(second))


def why_incomparable(versions: Mapping[str, Manifest]) -> str | None:
    """Take two versions by their names."""
    first, second = versions.values()
    if are_comparable(first, second):
        return None
    for name, version in versions.items():
        if not has_own_error(version):
            cause = "was taught, and" if is_inherited(version) else "had too few pictures, and"
            return f"{name} {cause} has no validation error of its own"
        if version.validation.seen_before:
            return f"{name} had learned from its held-out pictures in an earlier lesson"
    if _evidence(first) & _evidence(second):
        return "their writers were not held out alike"
    for name, version in versions.items():
        if not version.validation.fingerprint:
            return f"{name} does not record which pictures it was validated on"
    options = [in_words(version.validation.options) for version in (first, second)]
    if options[0] != options[1]:
        return f"one was validated with {options[0]}, and the other with {options[1]}"
    return "they were validated on different pictures or labels"


def _evidence(version: Manifest) -> set[str]:
    """Return digests, of which any that two versions share shows the same held-out pictures."""
    if not has_own_error(version) or version.validation.seen_before:
        return set()
    data, validation = version.data, version.validation
    # Earlier releases record only the training data, which will do if each image was held out.
    is_whole = version.kind == Model.kind and validation.held_out == data.count
    digests = version.digest, validation.fingerprint, data.fingerprint if is_whole else None
    return set(filter(None, digests))


def _writers(version: Manifest) -> tuple[int, int] | None:
    """The same pictures are harder when their writers are held out whole."""
    new = version.validation.new_writers
    return (new.writers, new.held_out) if new else None
