"""The review: a screen on which a person checks readings, and saves the corrected sheet."""
