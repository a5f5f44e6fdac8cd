"""Where a machine diagram's states, arrows and labels go. Points are complex numbers, in inches."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Points: TypeAlias = NDArray[np.complex128]
Edge: TypeAlias = tuple[int, int]

RADIUS = 0.22
SPACING = 1.55
# Up to this many states, every order around the ring is tried.
SEARCH_LIMIT = 7
ALONG = np.linspace(0, 1, 81)


class Layout(NamedTuple):
    """The centre of each state, the curve of each edge, and the centre of each edge's label."""

    points: Points
    curves: dict[Edge, Points]
    labels: dict[Edge, complex]
    collisions: int


def arrange(points: Points, sizes: dict[Edge, complex]) -> Layout:
    """Spread `points` until labels of these widths and heights fit, or as nearly as they will."""
    layouts = []
    for stretch in (1.0, 1.2, 1.45, 1.75, 2.1, 2.5):
        spread = stretch * points
        layouts.append(_place_labels(spread, _route(spread, list(sizes)), sizes))
        if layouts[-1].collisions == 0:
            break
    return min(layouts, key=lambda layout: layout.collisions)


def place_states(n: int, edges: list[Edge]) -> Points:
    """Put states on a ring, or on a ring around one of them, so that few short edges cross."""
    links = np.array(sorted({(min(e), max(e)) for e in edges if e[0] != e[1]})).reshape(-1, 2)
    if n <= 3 or n > SEARCH_LIMIT or len(links) == 0:
        return _ring(n)

    def untidiness(points: Points) -> tuple[int, float]:
        a, b = points[links[:, 0]], points[links[:, 1]]
        side_a, side_b = (((p - a[:, None]) * (b - a).conj()[:, None]).imag for p in (a, b))
        splits = side_a * side_b < -1e-9
        detour = abs(points - a[:, None]) + abs(points - b[:, None]) - abs(b - a)[:, None]
        return int((splits & splits.T).sum() + (detour < 1e-9).sum()), round(abs(b - a).sum(), 6)

    # A state with a loop has no room for it at the centre.
    hubs = [i for i in range(n) if (i, i) not in edges]
    return min(_arrangements(n, hubs), key=untidiness)


def _ring(n: int, least_radius: float = 0.0) -> Points:
    radius = max(SPACING / (2 * np.sin(np.pi / n)), least_radius) if n > 1 else 0.0
    first = np.pi if n <= 2 else np.pi / 2 + np.pi / n * (n % 2 == 0)
    angles = first - 2 * np.pi * np.arange(n) / n
    return np.asarray(radius * np.exp(1j * angles), np.complex128)


def _arrangements(n: int, hubs: list[int]) -> Iterator[Points]:
    for order in itertools.permutations(range(1, n)):
        yield _ring(n)[[0, *order]]
    rim = _ring(n - 1, least_radius=SPACING)
    for hub in hubs:
        for order in itertools.permutations(range(1, n - 1)):
            yield np.insert(rim[[0, *order]], hub, 0)


def _route(points: Points, edges: list[Edge]) -> dict[Edge, Points]:
    """Return each edge's curve, from rim to rim."""
    curves = {(i, j): _arc(points, i, j, (j, i) in edges) for i, j in edges if i != j}
    for i in (i for i, j in edges if i == j):
        obstacles = np.concatenate([points[:i], points[i + 1 :], *curves.values(), [1e3]])
        outward = points[i] - points.mean()
        headings = np.exp(1j * np.pi * (0.5 + np.arange(16) / 8))
        tips = points[i] + 2.5 * RADIUS * headings
        room = _distance(tips, obstacles) + 1e-3 * (headings.conj() * outward).real
        curves[i, i] = _loop(points[i], headings[room.round(6).argmax()])
    return curves


def _arc(points: Points, i: int, j: int, has_return: bool) -> Points:
    """Return the straightest curve that clears the other states, and any edge coming back."""
    a, b, others = points[i], points[j], np.delete(points, [i, j])
    for bend in (0.3, 0.6, 0.9, 1.3) if has_return else (0.0, 0.4, -0.4, 0.8, -0.8, 1.3):
        control = (a + b) / 2 + 1j * bend * (b - a) / abs(b - a)
        curve = (1 - ALONG) ** 2 * a + 2 * ALONG * (1 - ALONG) * control + ALONG**2 * b
        if (_distance(others, curve) > 1.6 * RADIUS).all():
            break
    return curve[_distance(curve, points[[i, j]]) > 1.03 * RADIUS]


def _loop(centre: complex, heading: complex) -> Points:
    curve = centre + heading * RADIUS * (1.55 - 0.9 * np.exp(-2j * np.pi * ALONG))
    return curve[abs(curve - centre) > 1.03 * RADIUS]


def _place_labels(points: Points, curves: dict[Edge, Points], sizes: dict[Edge, complex]) -> Layout:
    """Put each label beside its curve, at the least crowded of a few places."""
    rims = (points[:, None] + RADIUS * np.exp(2j * np.pi * ALONG[::4])).ravel()
    taken = np.concatenate([rims, *curves.values()])
    centres, collisions = {}, 0
    for edge, curve in curves.items():
        half = sizes[edge] / 2
        at = (len(curve) * np.array([0.5, 0.42, 0.58, 0.33, 0.67, 0.24, 0.76])).astype(int)
        normal = 1j * (curve[at + 1] - curve[at - 1]) / abs(curve[at + 1] - curve[at - 1])
        reach = abs(normal.real) * half.real + abs(normal.imag) * half.imag + 0.045
        outward = 1 if ((curve[at[0]] - points.mean()) * normal[0].conj()).real > -1e-9 else -1
        options = (curve[at, None] + np.outer(normal * reach, [outward, -outward])).ravel()
        # Stay clear of everything else by a margin, so that it is plain whose label this is.
        gap = options[:, None] - taken
        clearance = np.maximum(abs(gap.real) - half.real, abs(gap.imag) - half.imag)
        crowding = (clearance < 0.1) & ~np.isin(taken, curve)
        clashes = 50 * (clearance < 0.01).sum(axis=1) + crowding.sum(axis=1)
        centres[edge] = complex(options[np.argmin(clashes)])
        collisions += int(clashes.min() > 0)
        x, y = np.meshgrid(np.linspace(-1, 1, 9) * half.real, np.linspace(-1, 1, 5) * half.imag)
        taken = np.concatenate([taken, centres[edge] + (x + 1j * y).ravel()])
    return Layout(points, curves, centres, collisions)


def _distance(points: Points, targets: Points) -> NDArray[np.float64]:
    return np.abs(points[:, None] - targets).min(axis=1)
