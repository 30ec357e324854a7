"""The memory budget."""

import pytest

from eigendigits.serving.admission import MemoryBudget, OverloadedError, Reservation
from eigendigits.serving.settings import MIB


def test_photos_that_wait_their_turn_share_one_scratch_space():
    budget = MemoryBudget(100 * MIB)
    for _ in range(10):
        Reservation(budget).reserve(3 * MIB, scratch=60 * MIB)
    with pytest.raises(OverloadedError):
        Reservation(budget).reserve(3 * MIB)


def test_a_request_beyond_the_budget_runs_alone_and_leaves_room_for_small_ones():
    budget = MemoryBudget(100 * MIB)
    vast = Reservation(budget)
    vast.reserve(500 * MIB)
    with pytest.raises(OverloadedError):
        Reservation(budget).reserve(MIB)
    for _ in range(20):
        Reservation(budget).reserve(MIB // 2)
    with pytest.raises(OverloadedError):
        Reservation(budget).reserve(1)
    vast.release()
    Reservation(budget).reserve(90 * MIB)
