"""The compiled driver: it accepts, applies and logs events, and orders the columns."""
