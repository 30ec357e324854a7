"""From unlabelled pictures to clusters, and from named clusters to training data."""
