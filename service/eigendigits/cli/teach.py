"""eigendigits teach"""

from dataclasses import asdict

from eigendigits.cli.models import announce, version_facts
from eigendigits.cli.options import (
    AsJson,
    Data,
    Format,
    Limit,
    ModelName,
    Models,
    PerClass,
    Promote,
    SkipUnreadable,
    SplitName,
)
from eigendigits.cli.output import print_json, progress_bars, say


def teach(
    data: Data,
    model: ModelName = None,
    format: Format = None,
    per_class: PerClass = None,
    limit: Limit = None,
    split: SplitName = None,
    promote: Promote = False,
    skip_unreadable: SkipUnreadable = False,
    models: Models = None,
    as_json: AsJson = False,
) -> None:
    """Add a few labelled pictures to a model, as a new version."""
    from eigendigits.model.artifact import AnyModel
    from eigendigits.model.reader import Reader
    from eigendigits.model.registry import Registry, load_any
    from eigendigits.training.reader.labelled import read_labelled, refuse_format
    from eigendigits.training.reader.teach import teach_reader
    from eigendigits.training.teach import read_examples, store_child, teach_examples

    registry, parent = Registry(models), load_any(model, models)
    registry.check_writable()
    child: AnyModel
    with progress_bars():
        if isinstance(parent, Reader):
            labelled = read_labelled(data, None, format, "train", split, limit, per_class)
            taught, count, held_out, before, after = teach_reader(parent, labelled, skip_unreadable)
            child = store_child(parent, taught, models, promote)
        else:
            refuse_format(format, parent)
            examples = read_examples(parent, data, None, per_class, split, limit, skip_unreadable)
            child = teach_examples(parent, examples, models, promote)
            before, after = (examples.correct(judge) for judge in (parent, child))
            count, held_out = len(examples.labels), 0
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
        say(f"Taught {count:,} pictures, and held out {held_out:,} to measure and calibrate on.")
    judged = f"the {held_out:,} held-out" if held_out else f"these {count}"
    say(f"Before: {parent.identity} read {before} of {judged} pictures correctly.")
    say(f"After:  {child.identity} reads {after} of them correctly.")
    if new_classes:
        say(f"New classes: {', '.join(new_classes)}")
    return announce(registry, child)
