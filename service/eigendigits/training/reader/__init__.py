"""Training, teaching and evaluating readers of whole numbers."""
