"""One memory budget a worker. A request reserves what it will use, or is told to come back."""

from eigendigits.api.problems import OverloadedError

_SMALL = 2**20
_SHARE_OF_SMALL = 0.1  # kept apart, so that large requests never crowd out small ones


class Budget:
    """Only the event loop touches it, so it needs no lock."""

    def __init__(self, capacity: int) -> None:
        self.room_for_small = int(capacity * _SHARE_OF_SMALL)
        self.room_for_large = capacity - self.room_for_small
        self.small = 0
        self.large: set[Ticket] = set()


class Ticket:
    """What one request has reserved. One that needs more than all the room gets it when alone."""

    __slots__ = ("_budget", "_held", "_scratch")

    def __init__(self, budget: Budget) -> None:
        self._budget, self._held, self._scratch = budget, 0, 0

    def reserve(self, held: int, scratch: int = 0) -> None:
        """Add bytes that are held until the reply is sent, and say what its work will borrow."""
        budget, held = self._budget, self._held + held
        self.release()
        if held + scratch < _SMALL:
            if budget.small and budget.small + held > budget.room_for_small:
                raise _overloaded()
            budget.small += held
        else:
            # Long work takes turns on one thread, so only the largest scratch counts.
            need = held + sum(rival._held for rival in budget.large)
            need += max([scratch, *(rival._scratch for rival in budget.large)])
            if budget.large and need > budget.room_for_large:
                raise _overloaded()
            budget.large.add(self)
        self._held, self._scratch = held, scratch

    def release(self) -> None:
        if self in self._budget.large:
            self._budget.large.remove(self)
        else:
            self._budget.small -= self._held
        self._held = self._scratch = 0


def _overloaded() -> OverloadedError:
    return OverloadedError("the worker's memory budget is in use; try again shortly")
