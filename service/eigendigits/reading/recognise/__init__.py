"""Ink in, ranked texts out."""
