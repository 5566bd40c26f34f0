"""Coding DNA: where it lies in the root, what it allows, and how a segment carries that."""
