"""The page that `evaluate --report` writes."""

from pathlib import Path

from eigendigits.numerics.threads import one_blas_thread
from eigendigits.progress import stage
from eigendigits.training.evaluate import Evaluation
from eigendigits.training.reports.components import components
from eigendigits.training.reports.confidence import confidence
from eigendigits.training.reports.eigenspace import eigenspace
from eigendigits.training.reports.mistakes import confusion, short_name, worst_answers
from eigendigits.training.reports.page import Html, counted, headline, section, tag, write_page


def write_report(evaluation: Evaluation, path: Path, pixel: tuple[int, int] | None = None) -> None:
    """`pixel` is the row and column whose covariance is shown; by default, the middle."""
    model = evaluation.model
    with stage("Drawing the report"), one_blas_thread():
        write_page(
            path,
            f"{model.identity} on {short_name(evaluation.dataset.origin)}",
            f"{evaluation.correct:,} of {counted(evaluation.total, 'image')} read correctly, by a "
            f"model that learned {len(model.classes)} classes from {model.record.data.count:,}.",
            *(tag("p", f"{caveat}.", class_="caveat") for caveat in evaluation.caveats),
            _headline(evaluation),
            confusion(evaluation),
            worst_answers(evaluation),
            confidence(evaluation),
            eigenspace(evaluation, pixel),
            components(evaluation),
            _recipe(evaluation),
        )


def _headline(evaluation: Evaluation) -> Html:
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
            (f"{evaluation.seconds / total * 1e6:,.0f} µs", "to classify an image"),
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
