"""eigendigits models …"""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from eigendigits.cli import flags
from eigendigits.cli.output import complain, print_json, say
from eigendigits.cli.versions import (
    announce,
    compare,
    facts_or_error,
    print_versions,
    say_comparison,
    validation_error,
    validation_sets,
    version_facts,
)
from eigendigits.errors import ArtifactError, BadValueError

if TYPE_CHECKING:
    from eigendigits.model.registry import Registry

app = typer.Typer(help="Manage the registry.", no_args_is_help=True)

Reference = Annotated[str | None, Argument(metavar="[NAME[@VERSION]]")]
Pinned = Annotated[str, Argument(metavar="NAME@VERSION")]


@app.command("list")
def list_versions(models: flags.Models = None, as_json: flags.AsJson = False) -> None:
    """List every version; * marks the current ones."""
    registry = _registry(models)
    listed = [facts_or_error(registry, *pair) for pair in _every_version(registry)]
    for facts, number in zip(listed, validation_sets(registry, listed), strict=True):
        facts["validation_set"] = number
    if as_json:
        return print_json({"models": listed})
    print_versions(listed, with_errors=True)
    say()
    say("Only errors on the same set can be compared. For any two versions of a kind, use")
    return say("`eigendigits evaluate DATA --model NAME@VERSION --against NAME@VERSION`.")


@app.command()
def show(
    reference: Reference = None, models: flags.Models = None, as_json: flags.AsJson = False
) -> None:
    """Show how a version was made, and its recipe as TOML."""
    import tomli_w

    registry = _registry(models)
    name, version = _resolve(registry, reference)
    facts, manifest = version_facts(registry, name, version), registry.manifest(name, version)
    if as_json:
        return print_json(manifest.model_dump(mode="json") | facts)
    say(f"# {name}@{version}{', current' if facts['current'] else ''}, {facts['bytes']:,} bytes")
    say(f"# digest      {manifest.digest}")
    say(f"# created     {facts['created']}, seed {manifest.seed}")
    say(f"# classes     {', '.join(manifest.classes)}")
    data, validation = manifest.data, manifest.validation
    say(f"# images      {data.count:,}, of them {data.taught} taught; {data.generated:,} generated")
    say(
        f"# validation  error {validation_error(facts)} on {validation.held_out:,} held out "
        f"({validation.conditions})"
    )
    if new := validation.new_writers:
        say(
            f"# new writers {new.errors:,} errors in {new.held_out:,} pictures; "
            f"{new.ok:,} ok, of them {new.errors_among_ok:,} wrong"
        )
    if manifest.parent:
        say(f"# parent      {manifest.parent.name}@{manifest.parent.version}")
    return print("\n" + tomli_w.dumps(manifest.recipe), end="")


@app.command()
def verify(
    reference: Reference = None, models: flags.Models = None, as_json: flags.AsJson = False
) -> None:
    """Check a version's files against its manifest; by default, every version's."""
    registry, checked = _registry(models), []
    for name, version in [_resolve(registry, reference)] if reference else _every_version(registry):
        try:
            registry.load(name, version)
            checked.append({"name": name, "version": version, "ok": True})
            if not as_json:
                say(f"{name}@{version} is sound.")
        except ArtifactError as error:
            checked.append({"name": name, "version": version, "ok": False, "error": str(error)})
            complain("error", error)
    if as_json:
        print_json({"models": checked})
    if not all(entry["ok"] for entry in checked):
        raise typer.Exit(2)


@app.command()
def copy(
    source: Annotated[str, Argument(metavar="NAME[@VERSION]")],
    name: Annotated[str, Argument(metavar="NEW_NAME")],
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Keep a version as the next one of another name, or of the same."""
    registry = _registry(models)
    original = registry.load(*_resolve(registry, source))
    copied = registry.copy(original, name)
    if as_json:
        return print_json(version_facts(registry, name, copied.version or 0))
    say(f"Copied {original.identity} to {copied.identity}.")
    return announce(registry, copied)


@app.command()
def remove(reference: Pinned, models: flags.Models = None, as_json: flags.AsJson = False) -> None:
    """Delete a version, unless it is current or the one to roll back to."""
    name, version = _pinned(reference)
    _registry(models).remove(name, version)
    if as_json:
        print_json({"name": name, "version": version, "removed": True})
    else:
        say(f"Removed {name}@{version}.")


@app.command()
def promote(
    reference: Pinned,
    force: Annotated[bool, Option("--force", help="Even if it lacks a current class.")] = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Make a version current. Running services follow within seconds."""
    registry, (name, version) = _registry(models), _pinned(reference)
    before = registry.current(name)
    registry.promote(name, version, force)
    _print_change(registry, name, before, as_json)


@app.command()
def rollback(
    name: Annotated[str, Argument(metavar="NAME")],
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Return to the version that was current before."""
    registry = _registry(models)
    before = registry.current(name)
    registry.rollback(name)
    _print_change(registry, name, before, as_json)


def _registry(models: flags.Models) -> "Registry":
    from eigendigits.model.registry import Registry

    return Registry(models)


def _every_version(registry: "Registry") -> list[tuple[str, int]]:
    return [(name, version) for name in registry.names() for version in registry.versions(name)]


def _resolve(registry: "Registry", reference: str | None) -> tuple[str, int]:
    from eigendigits.model.registry import parse_reference

    name, version = parse_reference(reference)
    return name, version or registry.current(name)


def _pinned(reference: str) -> tuple[str, int]:
    from eigendigits.model.registry import parse_reference

    name, version = parse_reference(reference)
    if version is None:
        raise BadValueError(f"name the version too, as {name}@2; `models list` shows them")
    return name, version


def _print_change(registry: "Registry", name: str, before: int, as_json: bool) -> None:
    after = registry.current(name)
    previous, current = facts_or_error(registry, name, before), version_facts(registry, name, after)
    comparison = compare(registry, name, before, after)
    if as_json:
        return print_json(current | {"previous": previous, "comparison": comparison})
    print_versions([previous, current] if comparison else [current], with_errors=False)
    say_comparison(comparison)
    return say(f"{name}@{after} is current.")
