"""Baum-Welch, the expectation-maximisation (EM) algorithm behind `HMM.fit`.

`baum_welch` holds the equations, the M step and the loop, and `forward_backward` the E step.
`starts` says where to begin, and `restarts` keeps the best run.
"""

from psrlib.em.baum_welch import Run
from psrlib.em.restarts import FittedHMM
from psrlib.errors import ConvergenceWarning

__all__ = ["ConvergenceWarning", "FittedHMM", "Run"]
