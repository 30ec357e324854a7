"""Pictures of the pixel eigenspace, and of how the pixels vary."""

import numpy as np

from eigendigits.arrays import Array, Floats, Pixels, to_pixels
from eigendigits.numerics.threads import spans
from eigendigits.training.evaluate import Evaluation
from eigendigits.training.reports.page import Html, grid, picture, section, tag

_EIGEN_IMAGES = 20


def eigenspace(evaluation: Evaluation, pixel: tuple[int, int] | None) -> Html:
    model, images = evaluation.model, evaluation.batch.images
    mean = images.mean(axis=0)
    variance = sum(np.square(images[s] - mean).sum(axis=0) for s in spans(len(images)))
    row, column = pixel or (model.size[0] // 2, model.size[1] // 2)
    # One factor is centred, so the other need not be.
    covariance = np.einsum("n,nij->ij", images[:, row, column] - mean[row, column], images)
    shares = model.eigenvalues / model.eigenspace.total_variance
    return section(
        "The eigenspace",
        "The model describes an image as the mean training image plus a weighted sum of "
        "eigen-images: the directions in which the training images differ most.",
        tag(
            "div",
            picture(
                to_pixels(model.mean.reshape(model.size)),
                tag("b", "Mean"),
                " of the training images",
            ),
            picture(
                _coloured(np.asarray(variance), "magma", signed=False),
                tag("b", "Variance"),
                " in the images measured here; lighter is more",
            ),
            picture(
                _marked(_coloured(covariance), row, column),
                tag("b", "Covariance"),
                f" with the green pixel ({row}, {column}); red rises with it, blue falls",
            ),
            class_="trio",
        ),
        tag("h3", "The leading eigen-images"),
        tag("p", "Red adds light and blue takes it away. Under each is its share of the variance."),
        grid(
            (
                picture(
                    _coloured(vector.reshape(model.size)), tag("b", n + 1), f" · {shares[n]:.1%}"
                )
                for n, vector in enumerate(model.components.T[:_EIGEN_IMAGES])
            ),
            width=82,
        ),
    )


def _coloured(values: Floats, colours: str = "RdBu_r", signed: bool = True) -> Pixels:
    from matplotlib import colormaps

    scaled = values / (np.abs(values).max() or 1.0)
    rgba: Array = colormaps[colours]((scaled + 1) / 2 if signed else scaled, bytes=True)
    return rgba[..., :3].copy()


def _marked(image: Pixels, row: int, column: int) -> Pixels:
    reach = max(image.shape) // 64
    top, left = max(row - reach, 0), max(column - reach, 0)
    image[top : row + reach + 1, left : column + reach + 1] = (0, 230, 90)
    return image
