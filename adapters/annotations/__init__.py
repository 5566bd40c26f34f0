"""The root's annotations: read as constraints, and lifted to every node."""
