"""Self-contained HTML reports: one file, with no script and nothing to fetch."""
