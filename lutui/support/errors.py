"""Errors that the user can put right."""


class InputError(ValueError):
    """Something that the user gave is wrong. The message is one line that names the cause."""


class TooLarge(InputError):
    """What was asked for would take too much time or memory."""


class CrossedBracket(InputError):
    """OPT's lower bound came out above a real schedule's cost, which no input should cause."""
