"""The page that `evaluate --report` writes."""

from pathlib import Path

from eigendigits.model.record import in_words
from eigendigits.numerics.threads import one_blas_thread
from eigendigits.progress import stage
from eigendigits.training.evaluate import AnyEvaluation, Evaluation
from eigendigits.training.reader.evaluate import ReaderEvaluation
from eigendigits.training.reports.characters import character_confusions
from eigendigits.training.reports.components import components
from eigendigits.training.reports.confidence import confidence, thresholds
from eigendigits.training.reports.confusion import confusion
from eigendigits.training.reports.eigenspace import eigenspace
from eigendigits.training.reports.mistakes import all_mistakes, changes, worst_answers
from eigendigits.training.reports.page import (
    Html,
    caveat,
    counted,
    data_name,
    headline,
    section,
    table,
    tag,
    write_page,
)


def write_report(
    evaluation: AnyEvaluation, path: Path, pixel: tuple[int, int] | None = None
) -> None:
    """`pixel` is the row and column whose covariance is shown; by default, the middle."""
    model = evaluation.model
    with stage("Drawing the report"), one_blas_thread():
        if isinstance(evaluation, ReaderEvaluation):
            return _write_reader_report(evaluation, path)
        return write_page(
            path,
            f"{model.identity} on {data_name(evaluation.dataset)}",
            f"{evaluation.correct:,} of {counted(evaluation.total, 'image')} read correctly, by a "
            f"model that learned {len(model.classes)} classes from {model.record.data.count:,}.",
            *map(caveat, evaluation.caveats),
            _headline(evaluation),
            *changes(evaluation),
            thresholds(evaluation),
            confusion(evaluation),
            worst_answers(evaluation),
            *all_mistakes(evaluation),
            confidence(evaluation),
            eigenspace(evaluation, pixel),
            components(evaluation),
            _recipe(evaluation),
        )


def _write_reader_report(evaluation: ReaderEvaluation, path: Path) -> None:
    noun = "field" if evaluation.columns else "cell" if evaluation.field.grid else "number"
    write_page(
        path,
        f"{evaluation.model.identity} on {data_name(evaluation.dataset)}",
        f"{evaluation.correct:,} of {counted(evaluation.total, noun)} read without a fault. "
        f"The character error is {evaluation.character_error_rate:.2%}. "
        f"Measured with {in_words(evaluation.options)}.",
        *map(caveat, evaluation.caveats),
        _headline(evaluation),
        *changes(evaluation),
        thresholds(evaluation),
        character_confusions(evaluation.characters),
        *all_mistakes(evaluation),
        confidence(evaluation),
        *_fields(evaluation),
    )


def _fields(evaluation: ReaderEvaluation) -> list[Html]:
    if not (fields := evaluation.options.get("fields")):
        return []
    rows = [(name, in_words(options)) for name, options in fields.items()]
    lead = "Each field was read as the form file says."
    return [section("The form", lead, table(["field", "read with"], rows, left=2))]


def _headline(evaluation: AnyEvaluation) -> Html:
    summary, total = evaluation.summary(), evaluation.total
    ok = summary["by_status"]["ok"]
    return headline(
        [
            (f"{evaluation.error_rate:.2%}", f"error: {total - evaluation.correct:,} of {total:,}"),
            (
                f"{ok['total'] / total:.1%}",
                f"marked ok, with {ok['total'] - ok['correct']:,} wrong",
            ),
            (f"{summary['calibration_error']:.2%}", "calibration error"),
            (f"{evaluation.seconds / total * 1e6:,.0f} µs", "to read an image"),
        ]
    )


def _recipe(evaluation: Evaluation) -> Html:
    model = evaluation.model
    parts = " → ".join(part.name for part in (*model.recipe.steps, model.recipe.classifier))
    return section(
        "The model",
        f"{model.size[0]}×{model.size[1]} pixels → {parts}. Trained on "
        f"{model.record.created:%Y-%m-%d} with seed {model.record.seed}; "
        f"its digest begins {model.digest[:12]}.",
        tag("details", tag("summary", "The full recipe"), tag("pre", model.recipe.toml())),
    )
