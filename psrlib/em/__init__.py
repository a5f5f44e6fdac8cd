"""Baum-Welch, the expectation-maximisation (EM) algorithm behind `HMM.fit`.

`expectation` counts how often each edge is expected to have been used, `climb` alternates that
with renormalising the counts, `starts` says where to begin, and `restarts` keeps the best run.
"""

from psrlib.em.climb import Run, climb
from psrlib.em.expectation import Expectation
from psrlib.em.restarts import FittedHMM, fit
from psrlib.errors import ConvergenceWarning

__all__ = ["ConvergenceWarning", "Expectation", "FittedHMM", "Run", "climb", "fit"]
