"""Point-based value iteration.

The value of a fixed course of action is linear in the state: ``state @ alpha``. A backup builds the
best course at one state from those already known,

    alpha = reward[a] + discount * sum over o of operators[a, o] @ (best alpha after a and o),

and nothing in it asks whether the state is a belief. Rounds alternate between backing up a set of
points until their values settle, and simulating the plan to find states that it serves badly.
"""

from __future__ import annotations

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats, Integers, Seed
from psrlib._progress import progress
from psrlib.algebra.exact import ExactControlledPSR
from psrlib.models.controlled import ControlledModel
from psrlib.planning._tracker import Tracker
from psrlib.planning.plan import Plan, explored, horizon

WALKS, WALK_WEIGHT, EXPLORE = 48, 0.02, 0.25
NEW_POINTS = 60
LARGEST_DISCOUNT = 0.999


class PlanningError(RuntimeError):
    """Value iteration did not converge. If it only ran out of rounds, `plan` is the best so far."""

    plan: Plan | None = None


def solve(
    model: ControlledModel,
    discount: float | None = None,
    *,
    tol: float = 1e-3,
    max_rounds: int = 20,
    rng: Seed = 0,
) -> Plan:
    """Plan in a POMDP, or in an exact or learned PSR, from its start state.

    Parameters
    ----------
    model
        A model with a reward. An exact PSR whose state cannot express its source's reward is first
        enlarged until it can; the plan's `model` is then the larger one.
    discount
        By default, the model's. At most 0.999.
    tol
        Planning ends when backups along fresh simulations would add less than this to the
        discounted return, as a share of the spread of the rewards met.
    max_rounds
        How often to look for new points before giving up. Each round adds up to 60, and costs
        more than the last. Dozens of states, seen through much noise, need a far larger `tol`.
    rng
        For the simulations. By default, the same model always gives the same plan.

    Raises
    ------
    PlanningError
        If the values do not converge.

    Notes
    -----
    In an exact model, the plan's value is a lower bound on the optimum. Convergence is judged at
    the states that the simulations meet, so a reward that only one long and exact sequence of
    actions can reach may be missed.

    Examples
    --------
    >>> from psrlib import PSR, processes
    >>> round(solve(PSR.from_model(processes.tiger())).value(), 3)
    19.371
    """
    model = _with_reward(model)
    if discount is None and (discount := model.discount) is None:
        raise ValueError("discount must be given, since model has none")
    if (discount := _checks.fraction(discount, "discount")) > LARGEST_DISCOUNT:
        raise ValueError(f"discount must be at most {LARGEST_DISCOUNT}, but is {discount}")
    tol = _checks.fraction(tol, "tol", zero=False)
    max_rounds = _checks.whole_number(max_rounds, "max_rounds", 1)
    generator, solver = _checks.generator(rng), _Solver(model, discount)

    points = solver.tracker.start(1)
    for round_ in progress(range(max_rounds + 1), "Planning"):
        met, visits = solver.simulate(EXPLORE if round_ else 1.0, generator)
        gains = visits * solver.gains(met)
        left, wanted = gains.sum(), tol * solver.spread
        if round_ and left <= wanted:
            solver.settle(points, 1e-4 * wanted)
            return solver.plan()
        # The first round has no plan to judge states by, so it takes the most visited.
        worst = np.argsort(-(gains if round_ else visits), kind="stable")[:NEW_POINTS]
        points = np.vstack([points, met[worst]])
        # While much is left to gain elsewhere, these points need not be exact.
        solver.settle(points, 0.3 * max(min(left, solver.spread), wanted))
    error = PlanningError(
        f"the plan was still improving after {max_rounds} rounds, having reached a tol of "
        f"{left / solver.spread:.2g}. Raise max_rounds or tol, or use the unfinished error.plan"
    )
    error.plan = solver.plan()
    raise error


def _with_reward(model: ControlledModel) -> ControlledModel:
    if not isinstance(model, ControlledModel):
        raise TypeError(f"model must be a POMDP or a controlled PSR, not {type(model).__name__}")
    if model.reward is not None:
        return model
    if isinstance(model, ExactControlledPSR) and model.source.reward is not None:
        return ExactControlledPSR(model.source, keep_reward=True)
    raise ValueError("model has no reward to plan for. To learn one, fit to data with rewards")


class _Solver:
    """The α-vectors so far, and the steps that improve them."""

    def __init__(self, model: ControlledModel, discount: float) -> None:
        assert model.reward is not None
        self._model, self._reward, self._discount = model, model.reward, discount
        self.tracker = Tracker(model)
        # Start from the values of repeating one action for ever.
        repeat = np.eye(model.dimension) - discount * model.operators.sum(axis=1)
        self._vectors: Floats = np.linalg.solve(repeat, self._reward[..., None])[..., 0]
        self._actions = np.arange(model.n_actions)
        self._least, self._most = np.inf, -np.inf

    @property
    def spread(self) -> float:
        """The range of the expected rewards met so far, or their rounding error if that is more."""
        return max(self._most - self._least, 1e-6 * abs(self._most) / (1 - self._discount))

    def plan(self) -> Plan:
        return Plan(self._model, self._vectors, self._actions, self._discount)

    def simulate(self, explore: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return the distinct rows that the plan meets, and the discounted visits to each."""
        plan, rows, met = self.plan(), self.tracker.start(WALKS), []
        for _ in range(horizon(self._discount, WALK_WEIGHT)):
            met.append(rows)
            planned = plan.actions_at(self.tracker.states(rows))
            actions = explored(planned, self._model.n_actions, explore, rng)
            rows = self.tracker.step(rows, actions, self.tracker.observe(rows, actions, rng))
        rows, weights = np.concatenate(met), np.repeat(self._discount ** np.arange(len(met)), WALKS)
        rewards = self.tracker.states(rows) @ self._reward.T
        self._least, self._most = min(self._least, rewards.min()), max(self._most, rewards.max())
        _, first, same = np.unique(rows.round(6), axis=0, return_index=True, return_inverse=True)
        return rows[first], np.bincount(same.ravel(), weights) / WALKS

    def gains(self, rows: Floats) -> Floats:
        """Return how much one backup would add to the value of each row."""
        gains = []
        for batch in np.array_split(rows, len(rows) // 256 + 1):
            states = self.tracker.states(batch)
            *_, values = self._backup(states, self.tracker.successors(batch))
            gains.append(values - (states @ self._vectors.T).max(axis=1))
        return np.concatenate(gains).clip(0)

    def settle(self, points: Floats, error: float) -> None:
        """Back up all the points until their values are within about `error` of their limit."""
        states, successors = self.tracker.states(points), self.tracker.successors(points)
        enough = error * (1 - self._discount)
        ceiling = (self._most + self.spread) / (1 - self._discount)
        for _ in range(2 + horizon(self._discount, 1e-100)):
            vectors, actions, values = self._backup(states, successors)
            gain = (values - (states @ self._vectors.T).max(axis=1)).max()
            # Old vectors stay in the running, so that no point's value ever falls.
            vectors, actions = (
                np.vstack([vectors, self._vectors]),
                np.append(actions, self._actions),
            )
            kept = np.unique((states @ vectors.T).argmax(axis=1))
            self._vectors, self._actions = vectors[kept], actions[kept]
            if gain <= enough:
                return
            if not values.max() <= ceiling:
                break
        raise PlanningError(
            "the values do not settle, because model's operators describe no process. If it was "
            "learned, use more data, a lower rank or a lower discount"
        )

    def _backup(self, states: Floats, successors: Floats) -> tuple[Floats, Integers, Floats]:
        """Return the best new vector at each state, its first action, and its value there."""
        n, n_actions, _, d = successors.shape
        choice = (successors.reshape(-1, d) @ self._vectors.T).argmax(axis=1)
        after = self._vectors[choice].reshape(n, n_actions, -1).swapaxes(0, 1)
        operators = self._model.operators.swapaxes(2, 3).reshape(n_actions, -1, d)
        candidates = self._reward[:, None] + self._discount * after @ operators
        values = np.einsum("and,nd->an", candidates, states)
        actions = values.argmax(axis=0)
        return candidates[actions, np.arange(n)], actions, values.max(axis=0)
