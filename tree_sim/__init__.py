"""Evolve DNA down a tree under any mutation model, and keep the true alignment."""
