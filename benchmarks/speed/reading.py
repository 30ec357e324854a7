"""Reading whole numbers, from a file's bytes to its text."""

import os
import re
import subprocess
from functools import partial
from typing import Any

import cv2
import numpy as np
from rapidocr import RapidOCR
from threadpoolctl import threadpool_limits

import eigendigits
from benchmarks.speed.contest import Bench, data_folder, heading, race, seconds, show_ratio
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
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        ours, rapid, _ = race(bench, contenders, accuracy)
    show_ratio("rate over RapidOCR's", rapid / ours, "10")

    def among(candidates: list[str] | None) -> float:
        return seconds(lambda: [reader.read(file, candidates=candidates) for file in files[:50]])

    roster = list(map(str, np.random.default_rng(0).integers(10**8, size=100_000)))
    times = bench.interleave({"none": partial(among, None), "many": partial(among, roster)})
    show_ratio("time with 100,000 candidates over none", times["many"] / times["none"], "20")
