"""Classifies single images together when their requests arrive together."""

import asyncio

import numpy as np

from eigendigits.intake.preprocess import Prepared
from eigendigits.model.answers import Answer
from eigendigits.model.fitted import Model
from eigendigits.serving.metrics import Metrics


class Batcher:
    """An image costs a quarter as much in a batch, and gets the same result.

    It adds no delay: a batch is the images that one turn of the event loop has brought.
    """

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._open: dict[Model, tuple[list[Prepared], list[Answer]]] = {}

    async def answer(self, model: Model, image: Prepared) -> Answer:
        waiting, answers = self._open.setdefault(model, ([], []))
        place = len(waiting)
        waiting.append(image)
        await asyncio.sleep(0)
        if not answers:  # the first request to wake classifies for all
            self._open.pop(model, None)
            images = np.concatenate([one.images for one in waiting])
            findings = np.concatenate([one.findings for one in waiting])
            found = model.answer(Prepared(images, findings, {}, single=False))
            self._metrics.count_answers(found)
            answers += found
        return answers[place]
