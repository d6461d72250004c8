"""What can go wrong, sorted by who has to act."""


class SweEvalError(Exception):
    """The base of every error that is shown as a message, without a traceback."""


class InputError(SweEvalError, ValueError):
    """A file or an option is wrong, and the user has to correct it."""


class SetupError(SweEvalError):
    """This machine cannot do the work until something is installed or enabled."""


class PassingFault(SweEvalError):
    """A failed download, a full disk or the like. It is never remembered, so a rerun tries again."""

    mended = False
    """Whether its cause has been removed, so that trying again at once may work."""


class Ungradable(SweEvalError):
    """The task is at fault: no environment passes its controls here."""

    def __init__(self, cause: str, log: bytes = b"") -> None:
        super().__init__(cause)
        self.log = log


class PatchError(SweEvalError):
    """A patch cannot be applied, or could be applied in more than one way."""
