"""A worker's memory budget. A request reserves what it will use, or is refused for now."""

from eigendigits.errors import EigenDigitsError

_SMALL_BYTES = 2**20
_SHARE_OF_SMALL = 0.1  # kept apart, so that large requests never crowd out small ones
_FULL = "the worker's memory budget is in use; try again shortly"


class OverloadedError(EigenDigitsError):
    code = "overloaded"


class MemoryBudget:
    """Only the event loop touches it, so it needs no lock."""

    def __init__(self, capacity: int) -> None:
        self.room_for_small = int(capacity * _SHARE_OF_SMALL)
        self.room_for_large = capacity - self.room_for_small
        self.small = 0
        self.large: set[Reservation] = set()


class Reservation:
    """What one request has reserved. One that needs more than all the room gets it when alone."""

    __slots__ = ("_budget", "_scratch", "held")

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget, self.held, self._scratch = budget, 0, 0

    def reserve(self, held: int, scratch: int = 0) -> None:
        """Add bytes that are held until the reply is sent, and set those needed only at work."""
        budget, held = self._budget, self.held + held
        self.release()
        if held + scratch < _SMALL_BYTES:
            if budget.small and budget.small + held > budget.room_for_small:
                raise OverloadedError(_FULL)
            budget.small += held
        else:
            # Long work takes turns on one thread, so only the largest scratch counts.
            need = held + sum(other.held for other in budget.large)
            need += max([scratch, *(other._scratch for other in budget.large)])
            if budget.large and need > budget.room_for_large:
                raise OverloadedError(_FULL)
            budget.large.add(self)
        self.held, self._scratch = held, scratch

    def release(self) -> None:
        if self in self._budget.large:
            self._budget.large.remove(self)
        else:
            self._budget.small -= self.held
        self.held = self._scratch = 0
