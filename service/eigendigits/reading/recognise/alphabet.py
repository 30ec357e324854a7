"""The symbols that a recogniser scores."""

DIGITS, MARKS = "0123456789", ".,-/"
CHARACTERS = DIGITS + MARKS
UNKNOWN = "?"
"""Stands for writing that is none of the characters: a letter, a scribble, a crossing-out."""

SYMBOLS = " " + CHARACTERS + UNKNOWN
"""In the order of a recogniser's outputs. The first is the blank between characters."""
DIGIT_SYMBOLS = slice(SYMBOLS.index(DIGITS), SYMBOLS.index(MARKS))
MARK_SYMBOLS = slice(SYMBOLS.index(MARKS), SYMBOLS.index(UNKNOWN))
UNKNOWN_SYMBOL = SYMBOLS.index(UNKNOWN)
