"""The errors that a user can mend."""


class InputError(ValueError):
    """A mistake in the input. The message names the cause and the remedy."""


class NoRowsError(InputError):
    """A file has a header and nothing else."""
