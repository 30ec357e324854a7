"""A model in memory, and whether its kernels are compiled."""

from functools import cached_property
from threading import Lock
from time import thread_time
from timeit import repeat

import numpy as np

from eigendigits.arrays import Size
from eigendigits.model.artifact import AnyModel
from eigendigits.model.fitted import Model
from eigendigits.model.reader import Reader
from eigendigits.model.registry import BUNDLED, Registry, expect
from eigendigits.reading.picture import FLAT_SIZE
from eigendigits.serving.logs import log


class LoadedModel:
    def __init__(self, model: AnyModel) -> None:
        self.model = model
        self.size: Size = FLAT_SIZE if isinstance(model, Reader) else model.size
        """That of a picture whose pixels come as one row."""
        self.seconds = 0.0
        """The CPU time that it takes to classify a model-ready image, measured as it is warmed."""
        self.is_warm = False
        self._warming = Lock()

    @cached_property
    def public_pictures(self) -> int:
        """How many of its first prototypes are the bundled model's, and so from public data."""
        bundled = expect(Model, Registry().load(*BUNDLED))
        return expect(Model, self.model).inherited_pictures(bundled)

    def warm(self) -> None:
        """Run each of its kernels once. Never call it on the event loop."""
        with self._warming:
            if self.is_warm:
                return
            name = str(self.model.identity)
            log("model_warming", model=name, message="a first start compiles kernels")
            if isinstance(self.model, Reader):
                self.model.warm()
            else:
                self._warm_digit_model(self.model)
            self.is_warm = True

    def _warm_digit_model(self, model: Model) -> None:
        page = np.full((400, 400), 255, np.uint8)
        page[150:250, 198:202] = page[300:302] = 0  # a 1 above a ruled line
        model.prepare([page, np.zeros(model.size, np.uint8)], "always")
        pair = model.prepare(np.tile(model.mean.clip(0, 255), (2, 1)))
        self.seconds = min(repeat(lambda: model.answer(pair), timer=thread_time, number=1)) / 2
        model.classify(np.zeros(model.size, np.uint8), neighbors=1)
        model.reconstruct(np.zeros(model.size, np.uint8))
