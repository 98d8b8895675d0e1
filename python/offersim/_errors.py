"""What the package raises and warns of."""


class Error(Exception):
    """A scenario or a folder was refused, or a run could not go on. The text is the command's."""

    __module__ = "offersim"


class Mistake(Error):
    """A scheduler's call broke a rule, which the text names. The call has changed nothing."""

    __module__ = "offersim"


class ScenarioWarning(UserWarning):
    """Something that is probably not meant, an expectation that failed, or a sweep's failed run."""

    __module__ = "offersim"
