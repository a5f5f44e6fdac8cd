"""What is raised in place of a number that could not be trusted."""


class NotConvergedError(ValueError):
    """A quantity could not be pinned down. The message says how far the search got.

    Unless it is an `InfiniteError`, a limit was reached, and the quantity may be finite or not.
    """


class InfiniteError(NotConvergedError):
    """The causal states are proved to be infinitely many, and their entropy Cμ to be infinite."""


class NotErgodicError(ValueError):
    """The model settles into one of several different processes, depending on chance."""
