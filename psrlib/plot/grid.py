"""Pictures of gridworlds."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from psrlib._sequences import Sequences
from psrlib.plot.style import COLORS, INK, MOST_LABELS, ink_on
from psrlib.sr.gridworld import MOVES, Gridworld

WALL_COLOR = "#9A9A9A"


def gridworld(
    world: Gridworld,
    values: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    policy: ArrayLike | None = None,
    path: ArrayLike | None = None,
    landmarks: str | None = None,
    limits: tuple[float, float] | None = None,
    colorbar: bool = True,
) -> Axes:
    """Draw `world`, with grey walls and hatched closed cells, on `ax` or new axes; return them.

    `values`, a number for each state, are shown from white to blue, or from red through white if
    they run below zero. `limits` fixes the ends of that scale, and `colorbar` shows it. A `policy`
    is an arrow for each action, as long as it is likely. A `path` of states is a line that ends in
    a disc. `landmarks` are those to name: by default all, unless they would crowd the map.

    >>> from psrlib import plot, sr
    >>> ax = plot.gridworld(sr.track(3), values=[1, 2, 4], policy=[1, 1, 1])
    """
    if not isinstance(world, Gridworld):
        raise TypeError(f"world must be a Gridworld, not {type(world).__name__}")
    field = world.field(np.zeros(world.n_states) if values is None else values)
    if limits is None:
        reach = float(np.nanmax(np.abs(field))) or 1.0
        limits = (-reach if np.nanmin(field) < -1e-9 * reach else 0, reach)
    shades = plt.get_cmap("RdBu")(np.linspace(0 if limits[0] < 0 else 0.5, 1, 255))
    ax = plt.subplots()[1] if ax is None else ax
    colormap = ListedColormap(shades).with_extremes(bad=WALL_COLOR)
    image = ax.imshow(field, colormap, clim=limits, interpolation="nearest")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=WALL_COLOR)
    if values is not None and colorbar:
        ax.figure.colorbar(image, ax=ax, shrink=0.8)

    places = world.cells[:, ::-1]
    inks = np.array([ink_on(tuple(c)) for c in image.to_rgba(field[tuple(world.cells.T)])])
    for x, y in places[world.closed]:
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fc=WALL_COLOR, ec=INK, hatch="/////"))
    if landmarks is None:
        crowded = world.indicator(world.landmarks).sum() > MOST_LABELS
        landmarks = "" if crowded else world.landmarks
    unlabelled = ~world.closed
    for mark in landmarks.upper():
        for s in np.flatnonzero(world.indicator(mark) * unlabelled):
            x, y = places[s]
            ax.text(x, y, mark, ha="center", va="center_baseline", size=9, color=inks[s], zorder=4)
            unlabelled[s] = False
    if policy is not None:
        choices = world.action_probabilities(policy) * unlabelled[:, None]
        states, actions = np.nonzero(choices)
        arrows = 0.6 * choices[states, actions, None] * np.array([*MOVES.values()])[actions, ::-1]
        tails = places[states] - arrows / 2 * (choices[states, actions, None] == 1)
        style: dict[str, Any] = dict.fromkeys(["angles", "scale_units", "units"], "xy")
        style.update(scale=1, width=0.07, headaxislength=4.5)
        ax.quiver(*tails.T, *arrows.T, color=inks[states], **style)
    if path is not None:
        visited = Sequences.single(path, world.n_states, "path", allow_empty=False).joined()
        x, y = places[visited].T
        ax.plot(x, y, color=COLORS[3], linewidth=2.5)
        ax.plot(x[-1], y[-1], "o", color=COLORS[3], markersize=11, markeredgecolor=INK)
    return ax
