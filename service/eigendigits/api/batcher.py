"""Classifies lone images together when their requests arrive together."""

import asyncio

import numpy as np

from eigendigits.api.metrics import Metrics
from eigendigits.intake.form import Prepared
from eigendigits.model.answers import Answer
from eigendigits.model.fitted import Model


class Batcher:
    """An image costs a quarter as much in a batch, and gets the same answer.

    None waits for company: a batch is whatever one turn of the event loop has brought.
    """

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._waiting: dict[Model, dict[asyncio.Future[Answer], Prepared]] = {}

    def answer(self, model: Model, image: Prepared) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        if model not in self._waiting:
            self._waiting[model] = {}
            loop.call_soon(self._answer_all, model)
        future = loop.create_future()
        self._waiting[model][future] = image
        return future

    def _answer_all(self, model: Model) -> None:
        waiting = self._waiting.pop(model)
        try:
            images = np.concatenate([one.images for one in waiting.values()])
            findings = np.concatenate([one.findings for one in waiting.values()])
            answers = model.answer(Prepared(images, findings, {}, single=False))
            self._metrics.count_answers(answers)
            for future, answer in zip(waiting, answers, strict=True):
                if not future.done():
                    future.set_result(answer)
        except Exception as error:  # each request must end, and report it
            for future in waiting:
                if not future.done():
                    future.set_exception(error)
