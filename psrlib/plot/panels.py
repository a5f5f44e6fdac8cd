"""Small pictures of matrices, sequences and singular values."""

from __future__ import annotations

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from psrlib import _checks
from psrlib._sequences import Sequences
from psrlib.plot.style import COLORS, GREY, ink_on
from psrlib.spectral import FittedPSR

MOST_LABELS = 150


def heatmap(
    matrix: ArrayLike,
    ax: Axes | None = None,
    *,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    digits: int = 2,
    limits: tuple[float, float] | None = None,
) -> Axes:
    """Draw a matrix as coloured cells: with their values if it is small, or else a colour bar.

    `limits` fixes the ends of the colour scale, so that two panels can be compared.
    """
    values = _checks.finite_array(matrix, "matrix", 2)
    ax = plt.subplots()[1] if ax is None else ax
    image = ax.imshow(values, clim=limits, interpolation="nearest")
    small = values.size <= MOST_LABELS
    for axis, names, n in ((ax.yaxis, rows, len(values)), (ax.xaxis, columns, values.shape[1])):
        if small or names is not None:
            axis.set_ticks(range(n), names)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if not small:
        ax.figure.colorbar(image, ax=ax, shrink=0.8)
        return ax
    colors = image.to_rgba(values)
    for (i, j), value in np.ndenumerate(values):
        text = f"{round(value, digits) + 0:.{digits}f}"
        color = ink_on(tuple(colors[i, j]))
        ax.text(j, i, text, ha="center", va="center", fontsize=9, color=color)
    return ax


def symbols(sequence: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw a sequence as a tape, with symbol t in a cell centred on x = t."""
    tape = Sequences.single(sequence, None, "sequence", allow_empty=False).joined()
    ax = plt.subplots(figsize=(7.0, 0.5))[1] if ax is None else ax
    palette = to_rgba_array(["#E4E4E4", *COLORS])
    cells = palette[tape % len(palette)]
    ax.imshow(cells[None], aspect="auto", interpolation="nearest")
    if len(tape) <= MOST_LABELS / 2:
        ax.vlines(np.arange(1, len(tape)) - 0.5, -0.5, 0.5, color="white", linewidth=0.8)
        for t, x in enumerate(tape):
            color = ink_on(tuple(cells[t]))
            ax.text(t, 0, str(x), ha="center", va="center_baseline", fontsize=9, color=color)
    ax.set_axis_off()
    return ax


def spectrum(model: FittedPSR, ax: Axes | None = None) -> Axes:
    """Draw the evidence for a fitted model's rank: singular values against their noise level."""
    if not isinstance(model, FittedPSR):
        raise TypeError(f"model must come from PSR.fit, but is {model!r}")
    values, noise = model.spectrum
    index = np.arange(1, len(values) + 1)
    kept = index <= model.rank
    ax = plt.subplots()[1] if ax is None else ax
    ax.plot(index[kept], values[kept], "o", color=COLORS[0], label="kept")
    ax.plot(index[~kept], values[~kept], "o", color=GREY, fillstyle="none", label="dropped")
    ax.plot(index[1:], noise[1:], "--", color=COLORS[1], label="noise level")
    ax.set(xlabel="index", ylabel="singular value", yscale="log")
    ax.locator_params(axis="x", integer=True)
    ax.legend()
    return ax
