"""From a user's settings to results in memory or in a folder."""
