"""Recipes, the models fitted from them, and how both are stored."""
