"""The mutation-model interface, its registry and the classical models."""
