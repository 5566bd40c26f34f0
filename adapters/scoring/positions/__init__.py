"""Bases as integers, and alignments as intervals of them. Nothing here reads a file."""
