"""What more components buy: in variance, in likeness and in error."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from eigendigits.arrays import Floats, Ints, as_rows
from eigendigits.errors import RecipeError
from eigendigits.model.fitted import Model
from eigendigits.model.pipeline import features
from eigendigits.numerics.search import SearchIndex
from eigendigits.steps import Pca
from eigendigits.training.evaluate import Evaluation
from eigendigits.training.reports.page import (
    BLUE,
    RED,
    Html,
    chart,
    columns,
    counted,
    in_percent,
    picture,
    section,
    tag,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_QUERIES, _SAMPLES = 2000, 4


def components(evaluation: Evaluation) -> Html:
    model = evaluation.model
    kept = len(model.eigenvalues)
    return section(
        "How many components?",
        f"With {counted(kept, 'component')}, the pixel eigenspace holds "
        f"{model.eigenspace.explained_variance(kept):.0%} of the training images' variance.",
        columns(
            chart(partial(_draw_spectrum, model), "The spectrum: each component's eigenvalue."),
            chart(partial(_draw_cumulative, model), "Cumulative variance of the leading ones."),
        ),
        columns(_reconstructions(evaluation), *_error_chart(evaluation)),
    )


def errors_by_components(evaluation: Evaluation, places: Ints) -> dict[int, float]:
    """Return the error of the nearest prototype on the leading components of the features.

    A model keeps no training images, so the components are those of its prototypes.
    """
    recipe = evaluation.model.recipe
    points, labels = recipe.classifier.points(), recipe.classifier.labels
    space = Pca(components=256).fit(points, labels, np.random.default_rng(0))
    known = features([space], points)
    queries = features([*recipe.steps, space], evaluation.batch.images[places])
    errors = {}
    for count in _ladder(known.shape[1], 10):
        nearest, _ = SearchIndex(as_rows(known[:, :count])).nearest(as_rows(queries[:, :count]), 1)
        errors[count] = float(np.mean(labels[nearest[:, 0]] != evaluation.truth[places]))
    return errors


def _error_chart(evaluation: Evaluation) -> list[Html]:
    places = np.linspace(0, evaluation.total - 1, min(evaluation.total, _QUERIES), dtype=int)
    try:
        errors = errors_by_components(evaluation, places)
    except RecipeError:  # prototypes that are all alike have no components
        return []

    def draw(axes: "Axes") -> None:
        own = float(np.mean(~evaluation.right[places]))
        rates = list(errors.values())
        axes.plot(
            list(errors), rates, "o-", color=BLUE, label=f"nearest prototype: {rates[-1]:.2%}"
        )
        axes.axhline(own, color=RED, linestyle="--", linewidth=1.2, label=f"the model: {own:.2%}")
        axes.set_yscale("symlog", linthresh=0.01, linscale=0.4)
        axes.set_yticks([0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1])
        axes.set(xscale="log", xlabel="components", ylabel="error", ylim=(-0.001, 1.1))
        axes.set_xticks(list(errors), list(map(str, errors)))
        axes.minorticks_off()
        axes.legend()
        in_percent(axes.yaxis)

    caption = (
        f"Error against components, on {counted(len(places), 'image')}: the nearest prototype's "
        "class, by the leading components of the features that the classifier compares."
    )
    return [chart(draw, caption)]


def _reconstructions(evaluation: Evaluation) -> Html:
    model = evaluation.model
    firsts = np.unique(evaluation.truth, return_index=True)[1]
    images = evaluation.batch.images[firsts[:: max(1, len(firsts) // _SAMPLES)][:_SAMPLES]]
    weights: Floats = features([model.eigenspace], images)
    stages = {str(k): model.rebuild(weights[:, :k]) for k in _ladder(weights.shape[1], 6)}
    stages["seen"] = images
    cells = [tag("figcaption", tag("b", heading)) for heading in stages]
    cells += [picture(stage[n]) for n in range(len(images)) for stage in stages.values()]
    return tag(
        "figure",
        tag("div", *cells, class_="strip", style=f"--columns: {len(stages)}"),
        tag("figcaption", "Images rebuilt from more and more of their leading components."),
        class_="chart",
    )


def _ladder(most: int, rungs: int) -> list[int]:
    """Return up to `rungs` counts: round ones spread from 1, and then `most`."""
    counts = [*(n for n in (1, 2, 5, 10, 20, 50, 100, 200, 500) if 1.4 * n < most), most]
    return [
        counts[n] for n in np.unique(np.linspace(0, len(counts) - 1, rungs).round().astype(int))
    ]


def _draw_spectrum(model: Model, axes: "Axes") -> None:
    _draw_by_component(model.eigenvalues, axes)
    axes.set(yscale="log", xlabel="component", ylabel="eigenvalue")
    # Matplotlib's own labels for this scale are formulas.
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.yaxis.set_minor_formatter(lambda value, _: "")


def _draw_cumulative(model: Model, axes: "Axes") -> None:
    _draw_by_component(np.cumsum(model.eigenvalues) / model.eigenspace.total_variance, axes)
    axes.set(xlabel="components", ylabel="share of the variance", ylim=(0, 1.02))
    in_percent(axes.yaxis)


def _draw_by_component(values: Floats, axes: "Axes") -> None:
    axes.plot(np.arange(1, len(values) + 1), values, "o-" if len(values) < 30 else "-", color=BLUE)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
