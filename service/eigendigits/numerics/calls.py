"""Work as a list of calls on fixed arrays, which can be made again with no Python in between.

A function that takes a `Call` allocates its arrays, and fills them only through that. Given
`operator.call`, it simply runs. Given a `Recording`, its calls can be replayed on a new input.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from eigendigits.arrays import Array

Call: TypeAlias = Callable[..., object]
"""Calls its first argument with the rest."""


class Recording:
    def __init__(self) -> None:
        self._calls: list[Callable[[], object]] = []

    def __call__(self, function: Callable[..., object], *arguments: Any) -> None:
        function(*arguments)
        self._calls.append(partial(function, *arguments))

    def replay(self) -> None:
        for call in self._calls:
            call()


def in_fixed_arrays(call: Call, compute: Callable[[], Sequence[Array | None]]) -> list[Any]:
    """Return the results of a function that makes new arrays, in arrays that `call` refills."""
    fixed = [None if result is None else np.array(result, order="C") for result in compute()]

    def refill() -> None:
        for kept, result in zip(fixed, compute(), strict=True):
            if kept is not None:
                kept[...] = result

    call(refill)
    return fixed
