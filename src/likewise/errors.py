"""The one error that a user can mend."""


class InputError(ValueError):
    """A mistake in the input. The message names the cause and the remedy."""
