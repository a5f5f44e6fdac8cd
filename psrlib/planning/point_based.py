"""Point-based value iteration (chapter 7; Pineau, Gordon and Thrun, 2003).

The value of a policy tree is linear in the state: ``state @ alpha``. A backup builds the best tree
at one state from those already known,

    alpha = reward[a] + discount * sum over o of operators[a, o] @ (best alpha after a and o),

and nothing in it asks whether the state is a belief. Rounds alternate between backing up a set of
points until their values converge, and expanding the set: simulating the plan to find the states
with the largest Bellman residual.
"""

from __future__ import annotations

import numpy as np

from psrlib import _checks
from psrlib._checks import Floats, Integers, Seed
from psrlib._progress import progress
from psrlib.errors import NotConvergedError
from psrlib.models.controlled import ControlledModel
from psrlib.models.psr import PSR
from psrlib.planning.plan import Plan, draw, explored, horizon

# A round simulates this many ε-greedy rollouts, until the discount has fallen to the last weight.
ROLLOUTS, EPSILON, LAST_WEIGHT = 48, 0.25, 0.02
NEW_POINTS = 60
LARGEST_DISCOUNT = 0.999


class PlanningError(NotConvergedError):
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
    """Return a `Plan` for a POMDP, or for an exact or learned PSR, from its start state.

    In an exact model, the plan's value is a lower bound on the optimum. Convergence is judged at
    the states that the simulations meet, so a reward that only one long and exact sequence of
    actions can reach may be missed. Values that do not converge raise `PlanningError`.

    `model` needs a reward. An exact PSR that cannot express its source's is first enlarged, and the
    plan's `model` is the larger one. `discount` is by default the model's, and at most 0.999.

    Planning ends when backups along fresh simulations would add less than `tol` to the discounted
    return, as a share of the spread of the rewards met. Dozens of states, seen through much noise,
    need a far larger `tol`. Each of at most `max_rounds` rounds adds up to 60 points, and costs
    more than the last. With the default `rng`, the same model always gives the same plan.

    >>> from psrlib import PSR, planning, processes
    >>> round(planning.solve(PSR.from_model(processes.tiger())).value(), 3)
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

    points = model.source.initial[None]
    for round_ in progress(range(max_rounds + 1), "Planning"):
        met, visits = solver.simulate(EPSILON if round_ else 1.0, generator)
        gains = visits * solver.residuals(met)
        left, wanted = gains.sum(), tol * solver.spread
        if round_ and left <= wanted:
            solver.converge(points, 1e-4 * wanted)
            return solver.plan()
        # The first round has no plan to judge states by, so it takes the most visited.
        worst = np.argsort(-(gains if round_ else visits), kind="stable")[:NEW_POINTS]
        points = np.vstack([points, met[worst]])
        # While much is left to gain elsewhere, these points need not be exact.
        solver.converge(points, 0.3 * max(min(left, solver.spread), wanted))
    error = PlanningError(
        f"the plan was still improving after {max_rounds} rounds, having reached a tol of "
        f"{left / solver.spread:.2g}. Raise max_rounds or tol, or use the unfinished error.plan"
    )
    error.plan = solver.plan()
    raise error


def _with_reward(model: ControlledModel) -> ControlledModel:
    if ControlledModel.checked(model).reward is not None:
        return model
    if model.source.reward is not None:
        return PSR.from_model(model, keep_reward=True)
    raise ValueError("model has no reward to plan for. To learn one, fit to data with rewards")


class _Solver:
    """The α-vectors so far, and the steps that improve them. A point is a state of the source."""

    def __init__(self, model: ControlledModel, discount: float) -> None:
        assert model.reward is not None
        self._model, self._reward, self._discount = model, model.reward, discount
        # Start from the values of the blind policies, which repeat one action for ever.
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
        """Return the distinct points that the plan meets, and the discounted visits to each."""
        plan, source, met = self.plan(), self._model.source, []
        rows = np.tile(source.initial, (ROLLOUTS, 1))
        for _ in range(horizon(self._discount, LAST_WEIGHT)):
            met.append(rows)
            planned = plan.actions_at(self._model.from_source(rows))
            actions = explored(planned, self._model.n_actions, explore, rng)
            observations = draw(source.next_symbol(rows)[np.arange(ROLLOUTS), actions], rng)
            rows = source.step(rows, actions * source.n_observations + observations)
        rows = np.concatenate(met)
        weights = np.repeat(self._discount ** np.arange(len(met)), ROLLOUTS)
        rewards = self._model.from_source(rows) @ self._reward.T
        self._least, self._most = min(self._least, rewards.min()), max(self._most, rewards.max())
        _, first, same = np.unique(rows.round(6), axis=0, return_index=True, return_inverse=True)
        return rows[first], np.bincount(same.ravel(), weights) / ROLLOUTS

    def residuals(self, rows: Floats) -> Floats:
        """Return each point's Bellman residual: how much one backup would add to its value."""
        gains = []
        for batch in np.array_split(rows, len(rows) // 256 + 1):
            states, successors = self._look_ahead(batch)
            *_, values = self._backup(states, successors)
            gains.append(values - (states @ self._vectors.T).max(axis=1))
        return np.concatenate(gains).clip(0)

    def converge(self, points: Floats, error: float) -> None:
        """Back up all the points until their values are within about `error` of their limit."""
        states, successors = self._look_ahead(points)
        enough = error * (1 - self._discount)
        ceiling = (self._most + self.spread) / (1 - self._discount)
        for _ in range(2 + horizon(self._discount, 1e-100)):
            vectors, actions, values = self._backup(states, successors)
            gain = (values - (states @ self._vectors.T).max(axis=1)).max()
            # Old vectors stay in the running, so that no point's value ever falls.
            vectors = np.vstack([vectors, self._vectors])
            actions = np.append(actions, self._actions)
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

    def _look_ahead(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the model's state at each point, and after each action and observation."""
        model = self._model
        return model.from_source(points), model.from_source(model.source.successors(points))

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
