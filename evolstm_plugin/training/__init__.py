"""Fitting models. Only this package imports Keras."""
