"""Finds ruled tables and rows of boxes, and cuts out what is written in them."""
