"""Cross-validates a grid of recipes, on local cores or on a Dask cluster."""
