"""The general OCR engine, which reads a line of words. It comes with the extra `ocr`."""

import os
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from threading import Lock
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from eigendigits.arrays import Floats

_MODEL = "models/PP-OCRv6_rec_small.onnx"  # in RapidOCR's wheel; by name, it might be downloaded
_HEIGHT, _LEAST_WIDTH, _MOST_WIDTH = 48, 96, 1600  # pixels of the engine's input
_MARGINS = np.array([-0.5, -0.3, 0.5, 0.3])  # round a line, in its height
_LOADING = Lock()


class Words(NamedTuple):
    text: str
    confidence: float


def has_ocr() -> bool:
    return find_spec("rapidocr") is not None


def read_lines(picture: Image.Image, boxes: Floats) -> Words:
    """Read the lines in these boxes of a picture of dark ink on white, as one text."""
    with _LOADING:
        engine = _engine()
    texts, confidence = [], 1.0
    for box in boxes:
        left, top, right, bottom = (box + _MARGINS * (box[3] - box[1])).tolist()
        width = min(max(round(_HEIGHT * (right - left) / (bottom - top)), 1), _MOST_WIDTH)
        line = picture.transform(
            (width, _HEIGHT),
            Image.Transform.EXTENT,
            (left, top, right, bottom),
            Image.Resampling.BICUBIC,
            fillcolor=255,
        )
        read = engine.recognize_txt([cv2.cvtColor(np.asarray(line), cv2.COLOR_GRAY2BGR)])
        texts.append(read.txts[0])
        confidence *= float(read.scores[0]) ** max(len(read.txts[0]), 1)  # it gives their mean
    return Words(" ".join(" ".join(texts).split()), confidence)


@cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from rapidocr import RapidOCR

    settings = {
        "Global.log_level": "error",
        "Rec.model_path": str(files("rapidocr") / _MODEL),
        "Rec.rec_img_shape": [3, _HEIGHT, _LEAST_WIDTH],
        # Pages are read side by side, each on one core.
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
    }
    return RapidOCR(params=settings)
