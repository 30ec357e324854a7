"""How a confidence is shown."""

from eigendigits.numerics.kernels import jitable


@jitable
def reported(confidence: float) -> float:
    """Round a confidence down to four decimals, and never give 1: nothing is certain."""
    return min(int(confidence * 10_000 + 1e-6), 9_999) / 10_000  # 0.0003 × 10,000 is under 3
