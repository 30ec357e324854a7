"""Everything that is done offline: training, teaching, evaluating, tuning and clustering."""
