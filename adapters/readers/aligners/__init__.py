"""Readers of what aligners write."""
