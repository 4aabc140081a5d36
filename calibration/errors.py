"""The error that blames what the user supplied."""


class InputError(Exception):
    """Bad input. The message names the file, the key or line, and the fix."""
