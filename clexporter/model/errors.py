"""The one error that users see: a line with the cause and the cure, and exit status 2."""


class UsageError(Exception):
    pass
