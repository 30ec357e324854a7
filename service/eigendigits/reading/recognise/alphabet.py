"""The symbols that a recogniser can score. Each stores which of them it does, and in what order."""

from collections.abc import Iterable

DIGITS, MARKS = "0123456789", ".,-/:"
CHARACTERS = DIGITS + MARKS
"""Those of a reading's text."""
FILLER = MARKS + "="
"""What may close an amount."""

MINUS = "\N{MINUS SIGN}"
"""A dash that is printed after a number. By hand, one is as likely to be filler."""
SIGNS = "'+()" + MINUS
CURRENCIES = "$€£¥"
FRACTIONS = {"¼": "25", "½": "5", "¾": "75"}
"""With their decimals."""
UNITS = tuple("% ° °C g kg mg l L ml m mm cm km h min lb oz".split())  # noqa: SIM905

CROSS = "\N{MULTIPLICATION SIGN}"
STRUCK = "~"
"""Stands for a character that is struck out."""
UNKNOWN = "?"
"""Stands for any other writing: a letter, a scribble, a tick, a digit the wrong way round."""

SYMBOLS = (" ", *DIGITS, *FILLER, *SIGNS, *CURRENCIES, *FRACTIONS, *UNITS, CROSS, STRUCK, UNKNOWN)
"""In the order of a frame's probabilities. The first is the blank between characters."""
NUMBER = {symbol: n for n, symbol in enumerate(SYMBOLS)}


def numbers(symbols: Iterable[str]) -> list[int]:
    return [NUMBER[symbol] for symbol in symbols]


DIGIT_SYMBOLS = slice(1, 1 + len(DIGITS))
FILLER_SYMBOLS = slice(DIGIT_SYMBOLS.stop, DIGIT_SYMBOLS.stop + len(FILLER))
UNKNOWN_SYMBOL = NUMBER[UNKNOWN]
