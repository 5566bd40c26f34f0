"""Simulate, align and score every combination of model, tree scale, replicate and aligner."""
