"""Writers of output files. A format is one function, listed in `formats.FORMATS`."""
