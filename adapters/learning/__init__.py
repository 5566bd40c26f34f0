"""Training and evaluation from files."""
