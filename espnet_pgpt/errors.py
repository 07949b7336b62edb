"""The one error that commands report without a traceback."""


class InputError(ValueError):
    """Something the user gave is wrong. The message names it and says what to do."""
