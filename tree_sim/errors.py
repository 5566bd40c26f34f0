"""The one exception for faults that the user can mend."""


class InputError(ValueError):
    """Bad input. The message names the cause and, for a file, the place."""
