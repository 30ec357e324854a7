"""Classifies single images together when their requests arrive together."""

import asyncio

import numpy as np

from eigendigits.arrays import Pixels
from eigendigits.model.answers import Answer
from eigendigits.model.fitted import Model


class Batcher:
    """An image costs a third as much in a batch, and gets the same result.

    It adds no delay: a batch is the images that one turn of the event loop has brought.
    """

    def __init__(self) -> None:
        self._open: dict[Model, tuple[list[Pixels], list[Answer]]] = {}

    async def answer(self, model: Model, image: Pixels) -> Answer:
        """Take an image of the model's size."""
        waiting, answers = self._open.setdefault(model, ([], []))
        place = len(waiting)
        waiting.append(image)
        await asyncio.sleep(0)
        if not answers:  # the first request to wake classifies for all
            self._open.pop(model, None)
            found = model.classify(np.array(waiting) if waiting[1:] else image)
            answers += [found] if isinstance(found, Answer) else found
        return answers[place]
