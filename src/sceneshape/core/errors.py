"""The errors that users are meant to read."""


class SceneshapeError(Exception):
    """A failure whose message is one plain line that names the cause."""


class InputError(SceneshapeError, ValueError):
    """A photo, file or option value that cannot be used."""
