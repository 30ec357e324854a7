"""The map and the eigenvalue gaps, as SVG that needs no plotting library."""

import numpy as np
from scipy.sparse.csgraph import depth_first_order, minimum_spanning_tree

from eigendigits.arrays import Floats
from eigendigits.numerics.eigen import covariance_matrix, fix_signs, symmetric
from eigendigits.numerics.scatter import class_means
from eigendigits.training.clusters.find import Clusters
from eigendigits.training.reports.page import GREY, Html, tag

_MOST_DOTS = 4000
_RING = 155


def draw_map(clusters: Clusters) -> Html:
    """Place the clusters on a ring, and pull each image to where its random walk ends."""
    members, count = clusters.members, clusters.shares.shape[1]
    anchors, room = _anchors(clusters), _RING * min(np.sin(np.pi / count), 0.3)
    # An image outside the graph has no shares, and stays at its own cluster's anchor.
    places = (
        clusters.shares @ anchors + (1 - clusters.shares.sum(axis=1))[:, None] * anchors[members]
    )
    shown = np.arange(len(members)) % (len(members) // _MOST_DOTS + 1) == 0
    dots, numbers = [], []
    for cluster, anchor in enumerate(anchors):
        own = members == cluster
        spread = places[own] + 0.36 * room * _plane(clusters.points[own])
        path = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in spread[shown[own]])
        dots.append(tag("path", d=path, stroke=f"oklch(62% 0.17 {cluster * 137.5 % 360:.0f})"))
        x, y = anchor * (1 + (room + 8) / _RING)
        numbers.append(_text(cluster, x, y, size=min(13, 600 / count)))
    width = 2.2 if len(members) > 1500 else 3.5
    return _figure(
        "-225 -225 450 450",
        "Clusters with much in common sit side by side. Each image is drawn towards the clusters "
        "of its neighbours, so doubtful ones lie between.",
        tag("g", *dots, stroke_width=width, stroke_linecap="round", opacity=0.75),
        *numbers,
    )


def draw_gaps(clusters: Clusters) -> Html:
    """Draw the eigenvalues as bars, each one's rise over the last in full colour."""
    values, count = clusters.eigenvalues, clusters.shares.shape[1]
    heights, step = 340 * values / (values.max() or 1), 380 / len(values)
    marks = []
    for n, (before, height) in enumerate(zip([0, *heights[:-1]], heights, strict=True)):
        bar = {"x": f"{60 + (n + 0.1) * step:.1f}", "width": f"{0.8 * step:.1f}", "y": 390 - height}
        colour, title = "red" if n == count else "blue", tag("title", f"λ{n + 1} = {values[n]:.3g}")
        marks.append(tag("rect", title, **bar, height=max(height, 1), fill=GREY, opacity=0.3))
        marks.append(
            tag("rect", title, **bar, height=max(height - before, 0), style=f"fill:var(--{colour})")
        )
        if n % (len(values) // 16 + 1) == 0:
            marks.append(_text(n + 1, 60 + (n + 0.5) * step, 405))
    return _figure(
        "0 0 450 450",
        "The Laplacian's smallest eigenvalues, with each gap in colour. A tall gap after k of them "
        f"suggests k clusters; the red one comes after {count}.",
        *marks,
        *(_text(f"{share * values.max():.2g}", 28, 390 - 340 * share) for share in (0, 0.5, 1)),
        _text("eigenvalue", 250, 430),
    )


def _anchors(clusters: Clusters) -> Floats:
    """Go round the ring in the order of a tree of the strongest ties between clusters."""
    ties = class_means(clusters.shares, clusters.members)
    order, _ = depth_first_order(minimum_spanning_tree(3 - ties - ties.T), 0, directed=False)
    angles = 2 * np.pi * np.argsort(order) / len(order)
    return np.column_stack([_RING * np.sin(angles), -_RING * np.cos(angles)])


def _plane(points: Floats) -> Floats:
    """Return the first two principal components, of deviation 1."""
    mean = points.mean(axis=0, dtype=float)
    axes = fix_signs(symmetric(covariance_matrix(points, mean)).vectors[:, :2])
    weights: Floats = (points - mean) @ axes
    weights /= np.maximum(weights.std(axis=0), 1e-6)
    return weights


def _text(text: object, x: float, y: float, size: float = 13) -> Html:
    return tag("text", text, x=f"{x:.1f}", y=f"{y:.1f}", dy="0.35em", font_size=f"{size:.0f}")


def _figure(box: str, caption: str, *marks: Html) -> Html:
    svg = tag("svg", *marks, viewBox=box, text_anchor="middle", role="img", aria_label=caption)
    return tag("figure", svg, tag("figcaption", caption), class_="chart")
