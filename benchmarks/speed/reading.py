"""Reading whole numbers, from a file's bytes to its text."""

import os
import re
import subprocess
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rapidocr import RapidOCR
from threadpoolctl import threadpool_limits

import eigendigits
from benchmarks.speed.contest import Bench, data_folder, heading, race, seconds, show, show_ratio
from eigendigits.arrays import Floats
from eigendigits.numerics.convolution import Window, convolve
from eigendigits.training.reader.labelled import read_labelled

_TESSERACT = ["tesseract", "-", "-", "--psm", "7", "-c", "tessedit_char_whitelist=0123456789"]
_FOR_TESSERACT = 10  # it gets one picture in so many, since it starts a process for each


def against_ocr(bench: Bench) -> None:
    heading("Amounts on cheques: file bytes to digits, one at a time, one thread, µs a picture")
    labelled = read_labelled(data_folder() / "amounts/test", None, {"format": "digits"}, "test")
    files = [path.read_bytes() for path in labelled.dataset.pictures]
    reader = eigendigits.load("numbers@1")
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    ocr = partial(RapidOCR(params=threads | {"Global.log_level": "error"}), use_det=False)

    def tesseract(file: bytes) -> str:
        settings = os.environ | {"OMP_THREAD_LIMIT": "1"}
        done = subprocess.run(_TESSERACT, input=file, capture_output=True, env=settings, check=True)
        return done.stdout.decode()

    def accuracy(texts: Any) -> str:
        truths = labelled.texts[:: len(files) // len(texts)]
        right = [re.sub(r"\D", "", text or "") == t for text, t in zip(texts, truths, strict=True)]
        return f"{np.mean(right):.1%} of {len(right)} right"

    contenders = {
        "EigenDigits": lambda: [reader.read(file, format="digits").text for file in files],
        "RapidOCR's recogniser": lambda: ["".join(ocr(f, use_cls=False).txts) for f in files],
        "Tesseract": lambda: list(map(tesseract, files[::_FOR_TESSERACT])),
    }
    with threadpool_limits(1):
        ours, rapid, _ = race(bench, contenders, accuracy)
    show_ratio("rate over RapidOCR's", rapid / ours, "10")

    def among(candidates: list[str] | None) -> float:
        return seconds(lambda: [reader.read(file, candidates=candidates) for file in files[:50]])

    roster = list(map(str, np.random.default_rng(0).integers(10**8, size=100_000)))
    times = bench.interleave({"none": partial(among, None), "many": partial(among, roster)})
    show_ratio("time with 100,000 candidates over none", times["many"] / times["none"], "20")


def convolution(bench: Bench) -> None:
    heading("The recogniser's convolutions on a strip 128 pixels long, one thread, µs")
    recognizer = eigendigits.load("numbers@1").recipe.recognizer
    strip = np.random.default_rng(0).random((32, 128, 1), np.float32)

    def run(method: Any) -> None:
        for _ in range(100):
            image = strip
            for weights, window, _ in recognizer.filters(recognizer.weights):
                image = method(image, weights, window)

    run(convolve)
    methods = {"our kernel": convolve, "NumPy: patches, then BLAS": _with_blas}
    with threadpool_limits(1):
        times = bench.interleave({n: partial(seconds, partial(run, m)) for n, m in methods.items()})
    for name, figures in times.items():
        show(name, figures * 1e4, "µs")
    ours, theirs = times.values()
    show_ratio("rate over NumPy's", theirs / ours, "1")


def _with_blas(image: Floats, weights: Floats, window: Window) -> Floats:
    size, stride, dilation = np.reshape(window, (3, 2))
    reach = (size - 1) * dilation + 1
    before = np.maximum(reach - stride, 0) // 2
    padded = np.pad(image, [*zip(before, reach - 1 - before, strict=True), (0, 0)])
    patches = sliding_window_view(padded, reach, (0, 1))
    patches = patches[:: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    rows = patches.transpose(0, 1, 3, 4, 2).reshape(-1, len(weights) - 1)
    return (rows @ weights[:-1] + weights[-1]).reshape(*patches.shape[:2], -1)
