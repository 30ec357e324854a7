"""eigendigits reproduce"""

from eigendigits.cli import flags
from eigendigits.cli.output import percent, print_json, print_table, progress_bars, say


def reproduce(
    data: flags.Data,
    skip_unreadable: flags.SkipUnreadable = False,
    models: flags.Models = None,
    as_json: flags.AsJson = False,
) -> None:
    """Print published figures for MNIST or ORL beside ours. No model is stored."""
    from eigendigits.training.reproduce import reproduce as repeat

    with progress_bars():
        dataset, experiments = repeat(data, skip_unreadable)
    if as_json:
        print_json({"dataset": dataset, "experiments": [e._asdict() for e in experiments]})
        return
    for n, (_, title, notes, rows) in enumerate(experiments):
        for line in [""] * bool(n) + [title, *notes, ""]:
            say(line)
        print_table(
            [column.replace("_", " ") for column in rows[0]],
            [[percent(v) if isinstance(v, float) else v for v in row.values()] for row in rows],
            left=0,
        )
