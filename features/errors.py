"""The error that users see as one line."""


class InputError(ValueError):
    """The user's data or options cannot be used; the message says why and what to do."""
