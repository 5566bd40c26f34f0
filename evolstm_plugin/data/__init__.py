"""From alignment blocks to ancestor-descendant examples."""
