"""Times the answer to a 12-megapixel JPEG against Pillow decoding it in full, on one thread.

python -m benchmarks.photo
"""

import io
import os
import time
from statistics import median

import numpy as np
from PIL import Image

import eigendigits
from tests.support import pictures
from tests.support.data import FIXTURES

ROUNDS = 15
SHAPE = 3000, 4000


def photographs():
    """Yield JPEG files of the first MNIST test digit, a 7."""
    with np.load(FIXTURES / "mnist.npz") as mnist:
        seven = pictures.enlarge(mnist["x_test"][0], 8)
    rng = np.random.default_rng(0)
    corner = pictures.corner(seven, rng, SHAPE)
    yield "small, in a corner", pictures.encode(corner, "JPEG", quality=90)
    yield "the same, progressive", pictures.encode(corner, "JPEG", quality=90, progressive=True)
    # Enlarged, it has no grain, which makes it the cheapest for Pillow to decode.
    smooth = pictures.squared(seven, rng).resize(SHAPE[::-1], Image.Resampling.BICUBIC)
    yield "large, on squared paper, smooth", pictures.encode(smooth, "JPEG", quality=90)


def seconds(work, file):
    start = time.perf_counter()
    work(file)
    return time.perf_counter() - start


def decode(file):
    Image.open(io.BytesIO(file)).load()


def main():
    os.environ["EIGENDIGITS_THREADS"] = "1"
    model = eigendigits.load("digits@1")
    print("| the digit | MB | answer | EigenDigits, ms | Pillow, ms | ratio |")
    print("| --- | --- | --- | --- | --- | --- |")
    for title, file in photographs():
        answer = model.classify(file)
        rounds = [(seconds(model.classify, file), seconds(decode, file)) for _ in range(ROUNDS)]
        ours, theirs = map(median, zip(*rounds, strict=True))
        print(
            f"| {title} | {len(file) / 1e6:.1f} | {answer.label}, {answer.status} "
            f"| {1e3 * ours:.0f} | {1e3 * theirs:.0f} | {ours / theirs:.2f} |"
        )


if __name__ == "__main__":
    main()
