"""Reads whole numbers: find the lines, cut each out, score its frames, decode the text."""
