"""How well a reader reads real and composed numbers, and refuses what is no number.

    python -m benchmarks.reading [--model NAME] [--count N]

Composed numbers are in the hands of MNIST's test writers, on whom no model is trained.
"""

import argparse
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy.interpolate import make_interp_spline

from eigendigits import Reader, Reading
from eigendigits.datasets import read_dataset
from eigendigits.model.registry import load_reader
from eigendigits.training.reader.labelled import read_labelled
from eigendigits.training.scores import calibration_error
from tests.support import notations
from tests.support.lines import printed, signed_decimal, written

# None of these is among the fonts of the `numbers` recipe.
FONTS = "Cantarell-Regular.otf Caladea-Regular.ttf FreeSans.ttf FreeSerif.ttf Z003-MediumItalic.otf"
WORDS = "absent Total none sick late Name yes no void see note Amount paid ok n/a Date hello Smith"


def show(name: str, readings: Sequence[Reading], right: Sequence[bool]) -> None:
    correct, ok = np.array(right), np.array([reading.status == "ok" for reading in readings])
    confidence = np.array([reading.confidence or 0 for reading in readings])
    print(
        f"{name:<34}{correct.mean():>7.1%} right{ok.mean():>7.1%} ok"
        f"{np.sum(ok & ~correct):>4} of {ok.sum():<5} wrong"
        f"{calibration_error(confidence, correct):>7.1%} calibration error"
    )


def show_share(name: str, readings: Sequence[Reading], status: str) -> None:
    print(f"{name:<34}{np.mean([reading.status == status for reading in readings]):>7.1%} {status}")


def real(reader: Reader, data: Path) -> None:
    for name, format in ("amounts/test", "digits"), ("row-numbers", "digits"), ("wild", None):
        labelled = read_labelled(data / name, None, {"format": format}, "test")
        readings = reader.read(list(labelled.dataset.pictures), format=format)
        show(name, readings, [r.text == t for r, t in zip(readings, labelled.texts, strict=True)])


def composed(reader: Reader, data: Path, count: int, rng: Generator) -> None:
    mnist = read_dataset(data / "mnist", "test")

    def write(text: str) -> Image.Image:
        return photographed(written(text, mnist.pictures, mnist.labels, rng), rng)

    texts = [signed_decimal(rng) for _ in range(count)]
    readings = reader.read([write(text) for text in texts], format="number")
    values = [float(text.replace(",", ".")) for text in texts]
    show("signed decimals", readings, [r.value == v for r, v in zip(readings, values, strict=True)])

    fonts = [ImageFont.truetype(name, 30) for name in FONTS.split()]
    dates = [f"{rng.integers(1, 32)}/{rng.integers(1, 13)}/{rng.integers(99):02}" for _ in texts]
    texts = [pair[n % 2] for n, pair in enumerate(zip(texts, dates, strict=True))]
    readings = reader.read([photographed(printed(t, font=rng.choice(fonts)), rng) for t in texts])
    show(
        "printed decimals and dates",
        readings,
        [r.text == t for r, t in zip(readings, texts, strict=True)],
    )

    numbers = [f"2031{n:04}" for n in rng.permutation(10_000)]
    roster, texts = numbers[:300], rng.choice(numbers[:300], count).tolist()
    readings = reader.read([write(text) for text in texts], candidates=roster)
    show(
        "eight digits, 300 candidates",
        readings,
        [r.text == t for r, t in zip(readings, texts, strict=True)],
    )
    strangers = [write(text) for text in numbers[300 : 300 + count]]
    show_share("  not on the list", reader.read(strangers, candidates=roster), "ok")

    def number() -> Image.Image:
        return written(str(rng.integers(10, 99_999)), mnist.pictures, mnist.labels, rng)

    others = {
        "words": lambda: printed(rng.choice(WORDS.split()), font=rng.choice(fonts)),
        "scribbles": lambda: scribble(rng),
        "crossed-out numbers": lambda: crossed_out(number(), rng),
        "two lines": lambda: stacked(number(), number(), rng),
    }
    for name, make in others.items():
        show_share(name, reader.read([photographed(make(), rng) for _ in range(count)]), "ok")
    show_share("empty paper", reader.read(list(empty_paper(count, rng))), "blank")


def kinds(reader: Reader, data: Path, count: int, rng: Generator) -> None:
    mnist = read_dataset(data / "mnist", "test")
    fonts, everything = [ImageFont.truetype(name) for name in FONTS.split()], []
    for kind in notations.KINDS:
        results = []
        for _ in range(count):
            case = kind(notations.Pen(mnist.pictures, mnist.labels, rng.choice(fonts), rng), rng)
            reading = reader.read(photographed(case.picture, rng), **case.options)
            results.append((*notations.judge(case, reading), reading.status == "ok"))
        show_kind(kind.__name__.replace("_", " "), results)
        everything += results
    show_kind("all these kinds", everything)


def show_kind(name: str, results: Sequence[tuple[bool, bool, bool]]) -> None:
    right, unnoticed, ok = np.mean(results, axis=0)
    print(f"{name:<34}{right:>7.1%} right{ok:>7.1%} ok{unnoticed:>7.1%} wrong and ok or blank")


def photographed(image: Image.Image, rng: Generator) -> Image.Image:
    turned = image.rotate(rng.normal(0, 2), Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    levels = np.asarray(turned.filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.2)))) / 255
    light = rng.uniform(150, 245) + np.linspace(0, rng.normal(0, 15), turned.width)
    pixels = light * (1 - rng.uniform(0.4, 0.95) * (1 - levels))
    pixels += rng.normal(0, rng.uniform(0, 5), levels.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def scribble(rng: Generator) -> Image.Image:
    image, turns = Image.new("L", (int(rng.integers(80, 260)), 80), 255), rng.integers(10, 25)
    path = make_interp_spline(np.arange(turns), rng.uniform(0.15, 0.85, (turns, 2)) * image.size)
    ImageDraw.Draw(image).line(path(np.arange(0, turns - 1, 0.1)).ravel().tolist(), 0, 3)
    return image


def crossed_out(image: Image.Image, rng: Generator) -> Image.Image:
    for _ in range(rng.integers(1, 4)):
        left, right = rng.normal(40, 7, 2)
        ImageDraw.Draw(image).line([(6, left), (image.width - 6, right)], 0, 4)
    return image


def stacked(upper: Image.Image, lower: Image.Image, rng: Generator) -> Image.Image:
    drop = int(rng.integers(50, 100))
    image = np.full((drop + lower.height, max(upper.width, lower.width)), 255, np.uint8)
    for top, line in (0, upper), (drop, lower):
        part = image[top : top + line.height, : line.width]
        np.minimum(part, line, out=part)
    return Image.fromarray(image)


def empty_paper(count: int, rng: Generator) -> Iterator[Image.Image]:
    """Plain, lined, squared, or with a box drawn on it."""
    for n in range(count):
        image = Image.new("L", (int(rng.integers(60, 500)), int(rng.integers(50, 200))), 255)
        draw, pitch = ImageDraw.Draw(image), int(rng.integers(20, 60))
        for place in range(pitch // 2, 500, pitch):
            if n % 4 in (1, 2):
                draw.line([(0, place), (500, place)], 130)
            if n % 4 == 2:
                draw.line([(place, 0), (place, 200)], 130)
        if n % 4 == 3:
            draw.rectangle([4, 4, image.width - 5, image.height - 5], outline=0, width=2)
        yield photographed(image, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--models", type=Path)
    parser.add_argument("--count", type=int, default=1000, help="of each composed kind")
    options = parser.parse_args()
    reader = load_reader(options.model, options.models)
    data = Path(os.environ.get("EIGENDIGITS_DATA") or "data")
    real(reader, data)
    composed(reader, data, options.count, np.random.default_rng(0))
    kinds(reader, data, options.count // 10, np.random.default_rng(1))


if __name__ == "__main__":
    main()
