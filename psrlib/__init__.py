"""Successor representations, predictive state representations and computational mechanics."""

from psrlib import cm, io, markov, planning, probes, processes, sr, words
from psrlib.algebra.dynamics import system_dynamics
from psrlib.algebra.equivalence import distinguishing_word, same_process
from psrlib.models.base import ImpossibleWordError, OperatorModel
from psrlib.models.chain import MarkovChain
from psrlib.models.controlled import ControlledModel, ControlledPSR, Trajectory
from psrlib.models.hmm import HMM
from psrlib.models.pomdp import POMDP
from psrlib.models.psr import PSR

__all__ = [
    "HMM",
    "POMDP",
    "PSR",
    "ControlledModel",
    "ControlledPSR",
    "ImpossibleWordError",
    "MarkovChain",
    "OperatorModel",
    "Trajectory",
    "cm",
    "distinguishing_word",
    "io",
    "markov",
    "planning",
    "probes",
    "processes",
    "same_process",
    "sr",
    "system_dynamics",
    "words",
]
