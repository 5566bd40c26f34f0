"""The inputs and outputs of Evolver's pipeline, around our own driver."""
