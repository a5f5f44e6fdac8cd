"""A proof that the statistical complexity is infinite.

Suppose that every operator of a minimal model, of rank d, is invertible, and that Cμ is finite.
Then a word never leads two causal states to one, so H[first state | word] = H[last state | word],
which tends to 0. The future thus reveals the state. Different states then have mutually singular
futures, which are linearly independent, so there are just d states, and every word permutes them.
An eigenvalue of a word's operator that shares its modulus with no other comes from a cycle of
length 1, so its eigenvector is a causal state. If that leads to more than d states, Cμ is infinite.
"""

import numpy as np

from psrlib._checks import Floats

# Each margin is far wider than the rounding error that the others allow.
CONDITION, GAP, APART = 1e6, 1e-2, 1e-4


def complexity_is_infinite(operators: Floats) -> bool:
    """Try the proof on minimal operators. False means only that it does not apply."""
    values = np.linalg.svd(operators, compute_uv=False)
    used = values[:, 0] > 0
    if (values[used, 0] > CONDITION * values[used, -1]).any():
        return False
    operators = operators[used] / values[used, :1, None]
    words = [*operators[:8], *(operators[0] @ operators[1:8])]
    return any(_leads_to_many(state, operators) for word in words for state in _fixed_state(word))


def _fixed_state(word: Floats) -> list[Floats]:
    """Return the leading left eigenvector, if it stands well apart from the rest."""
    values, vectors = np.linalg.eig(word.T)
    moduli = np.abs(values)
    if (moduli > (1 - GAP) * moduli.max()).sum() > 1 or np.linalg.cond(vectors) > 1 / APART:
        return []
    return [vectors[:, moduli.argmax()].real]


def _leads_to_many(state: Floats, operators: Floats) -> bool:
    """Say whether words take the unit vector `state` in more directions than it has entries."""
    directions, sizes = [state], [1.0]
    for direction, size in zip(directions, sizes, strict=True):  # both grow as we go
        for ahead in direction @ operators:
            length = float(np.linalg.norm(ahead))
            # An error in `state` is magnified by at most the factor by which it has shrunk.
            if size * length * CONDITION < 1:
                continue
            if np.abs(np.array(directions) @ ahead).max() < (1 - APART**2) * length:
                directions.append(ahead / length)
                sizes.append(size * length)
                if len(directions) > len(state):
                    return True
    return False
