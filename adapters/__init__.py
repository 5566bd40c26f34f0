"""EvoLSTM's Python interface, command line and file formats."""
