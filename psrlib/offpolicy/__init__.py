"""The spectral learner behind `ControlledPSR.fit`.

`learner` holds the equations. `log` checks the data, `weights` divides out the policy that chose
the actions, and `outcomes` turns each step's future into unbiased estimates of predictions. The
basis, the rule for the rank and the repair of the estimate come from `psrlib.spectral`.
"""

from psrlib.offpolicy.fitted import FittedControlledPSR
from psrlib.offpolicy.learner import fit

__all__ = ["FittedControlledPSR", "fit"]
