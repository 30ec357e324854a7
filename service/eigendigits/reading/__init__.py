"""From a page to its reading. `pipeline.py` runs the stages."""
