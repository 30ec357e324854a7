"""Bytes or arrays in, model-ready images out."""
