"""One memory budget a worker. A request reserves what it will use, or is told to come back."""

from threading import Lock

from eigendigits.api.problems import OverloadedError

_SMALL = 2**20
_SHARE_OF_LARGE = 0.9  # the rest is kept, so that large requests never crowd out small ones


class Budget:
    def __init__(self, capacity: int) -> None:
        self.capacity, self.used = capacity, 0
        self.lock = Lock()


class Ticket:
    """What one request holds. One that needs more than the budget gets it all, when alone."""

    __slots__ = ("_budget", "_held")

    def __init__(self, budget: Budget) -> None:
        self._budget, self._held = budget, 0

    def reserve(self, amount: int) -> None:
        budget = self._budget
        large_room = int(budget.capacity * _SHARE_OF_LARGE)
        total = min(self._held + amount, int(large_room * _SHARE_OF_LARGE))
        with budget.lock:
            used = budget.used + total - self._held
            if total > self._held and used > (budget.capacity if total < _SMALL else large_room):
                # Giving way at once lets a rival that is half admitted finish.
                budget.used, self._held = budget.used - self._held, 0
                raise OverloadedError("the worker's memory budget is in use; try again shortly")
            budget.used, self._held = used, total

    def release(self) -> None:
        if self._held:
            with self._budget.lock:
                self._budget.used, self._held = self._budget.used - self._held, 0
