"""The errors that a user can cause. Each message is one line that names the cause."""


class GovernorError(Exception):
    """Base of every error that the command line shows without a traceback."""


class ParameterError(GovernorError, ValueError):
    """A parameter has a value that is not allowed, alone or beside another."""
