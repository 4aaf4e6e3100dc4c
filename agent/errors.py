"""The error that a user can act on, as opposed to a bug."""


class UserError(Exception):
    """Bad input or a bad environment. The message is one line that names the cause and the remedy."""


class DamagedCaptureError(UserError):
    """A capture cannot be read past this point; what came before it stands."""
