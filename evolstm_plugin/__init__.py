"""Mutation models learned from alignments."""
