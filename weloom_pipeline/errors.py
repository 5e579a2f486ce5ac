"""The failures that are meant for the user: every front shows them as a plain message."""


class WeLoomError(Exception):
    """An expected failure. Its message names the cause and ends with the next step."""


class NotFound(WeLoomError):
    """The user named a person, chat, message or memory that is not there."""


class BadExport(WeLoomError):
    """One file cannot be imported; its neighbours still can."""
