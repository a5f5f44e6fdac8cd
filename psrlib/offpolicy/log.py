"""Trajectories, checked and joined into one stream."""

from collections.abc import Sequence, Sized
from typing import Any, TypeAlias

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats, Integers
from psrlib._sequences import Sequences
from psrlib.models.controlled import Names, Trajectory, checked_names

Trajectories: TypeAlias = Trajectory | tuple[Any, ...] | Sequence[Trajectory]

MOST_PAIRS = 1000


class Log:
    """What was done, seen and earned, with a gap before and after each trajectory.

    `stream` holds each step's symbol, ``action * n_observations + observation``, or `gap`. Aligned
    with it are `action` (`n_actions` at a gap), `rewards`, `probabilities`, and `left`: how many
    steps of its trajectory remain at each place, that one included.
    """

    def __init__(
        self,
        data: Trajectories,
        probabilities: Any,
        actions: int | Names,
        observations: int | Names,
    ) -> None:
        done, seen, earned = _columns(data)
        self.actions, taken = _named(done, actions, "action")
        self.observations, shown = _named(seen, observations, "observation")
        self.n_actions, self.n_observations = len(self.actions), len(self.observations)
        self.gap = self.n_actions * self.n_observations
        if self.gap > MOST_PAIRS:
            raise ValueError(
                f"data has {self.gap:,} pairs (action, observation); the limit is {MOST_PAIRS:,}"
            )
        self.lengths, self.total = taken.lengths, taken.total
        self._match(shown.lengths, "observations")

        self.action = np.pad(taken.joined(), 1, constant_values=self.n_actions)
        self.steps = self.action < self.n_actions
        symbols = self.action * self.n_observations + np.pad(shown.joined(), 1)
        self.stream = np.where(self.steps, symbols, self.gap).astype(np.uint16)
        gaps, places = np.flatnonzero(~self.steps), np.arange(len(self.stream))
        self.left = gaps[np.searchsorted(gaps, places)] - places
        self.starts = gaps[:-1] + 1

        self.rewards = None if earned is None else self._aligned(earned, "rewards", 0)
        self.probabilities: Floats | None = None
        if probabilities is not None:
            self.probabilities = self._aligned(probabilities, "probabilities", 1)
            if (bad := (self.probabilities <= 0) | (self.probabilities > 1)).any():
                raise ValueError(
                    f"probabilities holds {self.probabilities[bad][0]:g}, but the probability of "
                    "an action that was taken must be above 0 and at most 1"
                )
        if not (tries := np.bincount(self.action)[:-1]).all():
            raise ValueError(
                f"data never tries the action {self.actions[tries.argmin()]}, so nothing can be "
                "learned about it. Log with a policy that gives every action some chance"
            )
        self._check_endings()

    def spell(self, word: Sequence[int]) -> str:
        """Name the steps of a word, in which -1 is the start of a trajectory."""
        names = [f"({a}, {o})" for a in self.actions for o in self.observations] + ["the start"]
        return ", ".join(names[x] for x in word)

    def _match(self, lengths: Integers, name: str) -> None:
        if len(lengths) != len(self.lengths):
            raise ValueError(
                f"{name} holds {len(lengths)} sequences, but actions holds {len(self.lengths)}"
            )
        for i in np.flatnonzero(lengths != self.lengths)[:1]:
            raise ValueError(
                f"{name} must have one entry for each action, but trajectory {i} has "
                f"{self.lengths[i]} actions and {lengths[i]} {name}"
            )

    def _aligned(self, values: Any, name: str, filler: float) -> Floats:
        if not isinstance(values, Sized) or not len(values):
            raise ValueError(f"{name} must hold a number for each step")
        items: Any = values
        parts = list(items) if np.ndim(next(iter(items))) else [items]
        self._match(np.array([np.size(part) for part in parts]), name)
        aligned = np.full(len(self.stream), float(filler))
        aligned[self.steps] = _checks.finite_array(np.concatenate(parts), name, 1)
        return aligned

    def _check_endings(self) -> None:
        """Refuse episodes that an event ends, since the steps with a future are no fair sample."""
        endings = np.bincount(self.stream[self.left == 1], minlength=self.gap + 1)
        final = (endings >= 10) & (endings > 0.9 * np.bincount(self.stream))
        if final.any() and np.ptp(self.lengths):
            raise ValueError(
                f"data's trajectories stop at {self.spell([int(final.argmax())])}, so what follows "
                "it is unknown. If the task restarts there, join the episodes into one trajectory"
            )


def _columns(data: Any) -> tuple[Any, Any, Any]:
    """Return the actions, the observations, and the rewards or None."""
    if isinstance(data, list | tuple) and data and all(isinstance(x, Trajectory) for x in data):
        done, seen, earned = zip(*data, strict=True)
        missing = [rewards is None for rewards in earned]
        if any(missing) and not all(missing):
            raise ValueError(f"data[{missing.index(True)}] has no rewards, but others have")
        return done, seen, None if any(missing) else earned
    if not isinstance(data, tuple) or len(data) not in (2, 3):
        raise TypeError(
            "data must be a Trajectory, a list of them, or a tuple (actions, observations) or "
            f"(actions, observations, rewards), but is this {type(data).__name__}"
        )
    return data[0], data[1], data[2] if len(data) == 3 else None


def _named(column: Any, names: int | Names, noun: str) -> tuple[tuple[str, ...], Sequences]:
    listed = names if isinstance(names, Sequence | np.ndarray) else None
    count: Any = names if listed is None else len(listed)
    sequences = Sequences(column, count, name=f"{noun}s", noun=noun)
    return checked_names(listed, f"{noun}s", sequences.n_symbols), sequences
