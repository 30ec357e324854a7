"""eigendigits teach"""

from dataclasses import asdict
from typing import Any

from typer import Context

from eigendigits.cli import flags
from eigendigits.cli.output import print_json, progress_bars, say
from eigendigits.cli.versions import announce, evaluate_command, say_how_to_compare, version_facts


def teach(
    context: Context,
    data: flags.Data,
    model: flags.ModelName = None,
    form: flags.Form = None,
    format: flags.Format = None,
    decimal: flags.Decimal = None,
    boxes: flags.Boxes = None,
    grid: flags.Grid = None,
    region: flags.Region = None,
    per_class: flags.PerClass = None,
    limit: flags.Limit = None,
    split: flags.SplitName = None,
    promote: flags.Promote = False,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Add a few labelled pictures to a model, as a new version."""
    from eigendigits.model.record import in_words
    from eigendigits.model.registry import Registry
    from eigendigits.training.reader.form_labels import load_for
    from eigendigits.training.teach import teach as teach_model

    registry, parent, lessons = Registry(models), load_for(form, model, models), list[Any]()
    with progress_bars():
        child = teach_model(model=parent, report=lessons.append, **flags.given(context, "model"))
    (_, count, held_out, before, after), unit = (
        lessons[0],
        "fields" if form else "cells" if grid else "pictures",
    )
    new_classes = child.classes[len(parent.classes) :]
    if as_json:
        facts = version_facts(registry, str(child.name), child.version or 0)
        facts |= {
            "taught": count,
            "held_out": held_out,
            "correct_before": before,
            "correct_after": after,
        }
        return print_json(facts | {"new_classes": new_classes, "parent": asdict(parent.identity)})
    if held_out:
        say(f"Taught {count:,} {unit}, and held out {held_out:,} to measure and calibrate on.")
    judged = f"the {held_out:,} held-out" if held_out else f"these {count}"
    say(f"Before: {parent.identity} read {before} of {judged} {unit} correctly.")
    say(f"After:  {child.identity} reads {after} of them correctly.")
    if options := child.record.validation.options:
        say(f"Both read with {in_words(options)}.")
    if not held_out:
        say(f"{child.identity} has learned from these, so that does not show which is better.")
        say_how_to_compare(
            evaluate_command(registry, str(child.name), parent.version or 0, child.version or 0)
        )
    if new_classes:
        say(f"New classes: {', '.join(new_classes)}")
    return announce(registry, child)
