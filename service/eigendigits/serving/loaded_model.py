"""A model in memory, and how far its kernels are compiled."""

from threading import Lock
from time import thread_time
from timeit import repeat

import numpy as np

from eigendigits.arrays import Size
from eigendigits.model.artifact import AnyModel
from eigendigits.model.fitted import Model
from eigendigits.model.reader import Reader
from eigendigits.reading.picture import FLAT_SIZE
from eigendigits.serving.logs import log


class LoadedModel:
    def __init__(self, model: AnyModel) -> None:
        self.model = model
        self.size: Size = FLAT_SIZE if isinstance(model, Reader) else model.size
        """That of a picture whose pixels come as one row."""
        self.seconds = 0.0
        """The CPU time that it takes to classify a model-ready image, measured as it is warmed."""
        self.can_classify = self.is_warm = False
        self._warming = Lock()

    def warm(self, fully: bool = True) -> None:
        """Run its kernels once, or only those that classify. Never call it on the event loop."""
        with self._warming:
            if isinstance(self.model, Reader):
                if not self.is_warm:
                    self._announce()
                    self.model.warm()
                    self.is_warm = True
                return
            if not self.can_classify:
                self._warm_classifying(self.model)
                self.can_classify = True
            if fully and not self.is_warm:
                self.model.classify(np.zeros(self.model.size, np.uint8), neighbors=1)
                self.model.reconstruct(np.zeros(self.model.size, np.uint8))
                self.is_warm = True

    def _announce(self) -> None:
        log(
            "model_warming",
            model=str(self.model.identity),
            message="a first start compiles kernels",
        )

    def _warm_classifying(self, model: Model) -> None:
        self._announce()
        page = np.full((400, 400), 255, np.uint8)
        page[150:250, 198:202] = page[300:302] = 0  # a 1 above a ruled line
        model.prepare([page, np.zeros(model.size, np.uint8)], "always")
        pair = model.prepare(np.tile(model.mean.clip(0, 255), (2, 1)))
        self.seconds = min(repeat(lambda: model.answer(pair), timer=thread_time, number=1)) / 2
