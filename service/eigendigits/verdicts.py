"""Whether some writing says the text that the caller expects."""

from typing import Literal, TypeAlias

Verdict: TypeAlias = Literal["right", "wrong", "unclear"]

EXPECTED = "Adds `verdict`: whether this text is written."

# Few misreadings give just the expected text, but any of them makes a right answer look wrong.
_SURELY_RIGHT, _SURELY_WRONG = 0.8, 0.995


def verdict(expected: float, others: float) -> Verdict:
    """Take the probability of the expected text, and that of all other texts together."""
    if expected >= _SURELY_RIGHT:
        return "right"
    return "wrong" if others >= _SURELY_WRONG else "unclear"
