"""What the commands say of stored versions: their facts, how they compare, and what to run next."""

import shlex
from typing import TYPE_CHECKING, Any

from eigendigits.cli.output import complain, percent, print_table, say
from eigendigits.errors import ArtifactError

if TYPE_CHECKING:
    from eigendigits.model.artifact import AnyModel, Manifest
    from eigendigits.model.registry import Registry

_FLAGS = "format", "decimal", "boxes", "grid", "region"


def version_facts(registry: "Registry", name: str, version: int) -> dict[str, Any]:
    from eigendigits.model.comparison import is_inherited

    manifest, folder = registry.manifest(name, version), registry.folder(name, version)
    return {
        "name": name,
        "version": version,
        "digest": manifest.digest,
        "kind": manifest.kind,
        "current": registry.current(name) == version,
        "created": manifest.created.isoformat(),
        "classes": manifest.classes,
        "training_images": manifest.data.count,
        "validation": manifest.validation.model_dump() | {"inherited": is_inherited(manifest)},
        "bytes": sum(file.stat().st_size for file in folder.iterdir()),
    }


def facts_or_error(registry: "Registry", name: str, version: int) -> dict[str, Any]:
    try:
        return version_facts(registry, name, version)
    except ArtifactError as error:
        complain("warning", error)
        return {"name": name, "version": version, "error": str(error)}


def validation_error(facts: dict[str, Any]) -> str:
    """A taught version is not validated again, and shows its parent's figure."""
    validation = facts["validation"]
    return percent(validation["error_rate"]) + (" inherited" if validation["inherited"] else "")


def validation_sets(registry: "Registry", listed: list[dict[str, Any]]) -> list[int | None]:
    """Number the versions' validation data from 1, so that comparable errors share a number."""
    from eigendigits.model.comparison import are_comparable, has_own_error

    seen: list[tuple[Manifest, int]] = []
    numbers: list[int | None] = []
    for facts in listed:
        manifest = None if "error" in facts else registry.manifest(facts["name"], facts["version"])
        number = None
        if manifest and has_own_error(manifest):
            alike = (n for other, n in seen if are_comparable(manifest, other))
            number = next(alike, 1 + max((n for _, n in seen), default=0))
            seen.append((manifest, number))
        numbers.append(number)
    return numbers


def compare(registry: "Registry", name: str, before: int, after: int) -> dict[str, Any] | None:
    """Return two versions' validation errors if they can be compared, and else the reason."""
    from eigendigits.model.comparison import why_incomparable

    if before == after:
        return None
    found = {"against": f"{name}@{before}", "comparable": False, "errors": None, "command": None}
    try:
        versions = {f"{name}@{n}": registry.manifest(name, n) for n in (before, after)}
    except ArtifactError as error:
        return found | {"reason": str(error)}
    reason = why_incomparable(versions)
    errors = [
        {"model": title}
        | version.validation.model_dump(include={"error_rate", "held_out", "method"})
        for title, version in versions.items()
    ]
    return found | {
        "comparable": not reason,
        "reason": reason,
        "errors": None if reason else errors,
        "command": evaluate_command(registry, name, before, after),
    }


def say_comparison(comparison: dict[str, Any] | None) -> None:
    if not comparison:
        return
    if errors := comparison["errors"]:
        say(f"Validation error, on the same {errors[0]['held_out']:,} held-out pictures:")
        for one in errors:
            say(f"  {one['model']}  {percent(one['error_rate'])}  ({one['method']})")
        return
    say(f"There is no comparison with {comparison['against']}: {comparison['reason']}.")
    if comparison["command"]:
        say_how_to_compare(comparison["command"])


def say_how_to_compare(command: str) -> None:
    say("To compare them, give as DATA labelled pictures that neither has learned from:")
    say(f"  {command}")


def evaluate_command(registry: "Registry", name: str, before: int, after: int) -> str:
    """A reader's pictures are read as in the lesson of the later version."""
    options = registry.manifest(name, max(before, after)).validation.options
    words = ["evaluate", "DATA", "--model", f"{name}@{after}", "--against", f"{name}@{before}"]
    words += [word for flag in _FLAGS if options.get(flag) for word in (f"--{flag}", options[flag])]
    return _command(registry, *words, *["--form", "FORM.toml"] * ("form" in options))


def announce(registry: "Registry", model: "AnyModel") -> None:
    """Say whether a new version is being served, and if not, how it will be."""
    if registry.current(str(model.name)) == model.version:
        say(f"{model.identity} is current.")
    else:
        say(f"To make it current: {_command(registry, 'models', 'promote', model.identity)}")


def print_versions(listed: list[dict[str, Any]], with_errors: bool) -> None:
    def row(facts: dict[str, Any]) -> list[object]:
        title = f"{'*' if facts.get('current') else ' '} {facts['name']}@{facts['version']}"
        if "error" in facts:
            return [title, "damaged", *[None] * (len(header) - 2)]
        return [
            title,
            facts["digest"][:12],
            facts["created"][:10],
            f"{facts['training_images']:,}",
            len(facts["classes"]),
            f"{facts['bytes'] / 1e6:.1f}",
            *([validation_error(facts), facts["validation_set"]] if with_errors else []),
        ]

    header = ["  version", "digest", "created", "images", "classes", "MB"]
    header += ["validation error", "on set"] * with_errors
    print_table(header, map(row, listed), left=3)


def _command(registry: "Registry", *words: object) -> str:
    from eigendigits.model.registry import Registry

    elsewhere = ["--models", registry.root] * (registry.root != Registry().root)
    return shlex.join(map(str, ["eigendigits", *words, *elsewhere]))
