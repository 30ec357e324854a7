"""eigendigits teach"""

from dataclasses import asdict

from eigendigits.cli.models import announce, version_facts
from eigendigits.cli.options import AsJson, Data, ModelName, Models, PerClass, Promote, SplitName
from eigendigits.cli.output import print_json, progress_bars, say


def teach(
    data: Data,
    model: ModelName = None,
    per_class: PerClass = None,
    split: SplitName = None,
    promote: Promote = False,
    models: Models = None,
    as_json: AsJson = False,
) -> None:
    """Add a few labelled pictures to a model, as a new version."""
    from eigendigits.model.registry import Registry, load
    from eigendigits.training.teach import lesson, teach_examples

    registry, parent = Registry(models), load(model, models)
    with progress_bars():
        examples = lesson(parent, data, None, per_class, split)
        child = teach_examples(parent, examples, models, promote)
    before, after = (examples.correct(judge) for judge in (parent, child))
    count, new_classes = len(examples.labels), child.classes[len(parent.classes) :]
    if as_json:
        facts = version_facts(registry, str(child.name), child.version or 0)
        facts |= {"taught": count, "correct_before": before, "correct_after": after}
        return print_json(facts | {"new_classes": new_classes, "parent": asdict(parent.identity)})
    say(f"Before: {parent.identity} read {before} of these {count} pictures correctly.")
    say(f"After:  {child.identity} reads {after} of them correctly.")
    if new_classes:
        say(f"New classes: {', '.join(new_classes)}")
    return announce(registry, child)
