"""Symbol data, checked once and served in batches of bounded size.

Every compiled loop reads its symbols from here, so none of them can index out of bounds, and none
needs memory that grows with the data.
"""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psrlib._checks import Integers, whole_number

Data: TypeAlias = ArrayLike | Iterable[ArrayLike]

BATCH = 1 << 16
# Far above any alphabet that one matrix per symbol can serve; catches raw measurements or ids.
MAX_SYMBOLS = 100_000


class Sequences:
    """One or more sequences of integers from 0 to ``n_symbols - 1``.

    Without `n_symbols`, the alphabet runs to the largest symbol present.
    """

    def __init__(
        self,
        data: Data,
        n_symbols: int | None = None,
        *,
        name: str = "data",
        noun: str = "symbol",
        allow_empty: bool = False,
        allow_column: bool = False,
    ) -> None:
        self._name, self._noun, self._allow_column = name, noun, allow_column
        self._parts = self._split(data)
        self.lengths: Integers = (
            np.full(len(self._parts), self._parts.shape[1])
            if isinstance(self._parts, np.ndarray)
            else np.fromiter(map(len, self._parts), np.int64)
        )
        self.total = int(self.lengths.sum())
        if self.total == 0 and not allow_empty:
            raise ValueError(f"{name} is empty; it must hold at least one {noun}")
        if n_symbols is None:
            self.n_symbols = self._largest_below(MAX_SYMBOLS) + 1
        else:
            self.n_symbols = whole_number(n_symbols, f"n_{noun}s", 1)
            self._largest_below(self.n_symbols)

    @classmethod
    def single(
        cls, symbols: ArrayLike, n_symbols: int | None, name: str, *, allow_empty: bool = True
    ) -> Self:
        """Check one sequence."""
        sequences = cls(symbols, n_symbols, name=name, allow_empty=allow_empty)
        if len(sequences.lengths) != 1:
            raise ValueError(f"{name} must be one sequence, but holds {len(sequences.lengths)}")
        return sequences

    def stream(self) -> Iterator[Integers]:
        """Yield all the data in order, with the extra symbol `n_symbols` between sequences."""
        for symbols, breaks in self._batches():
            batch = np.require(symbols, np.int64, ["C", "W", "A"])
            yield np.insert(batch, breaks, self.n_symbols) if len(breaks) else batch

    def joined(self) -> Integers:
        """Return the whole of `stream` as one array."""
        return np.concatenate([np.empty(0, np.int64), *self.stream()])

    def padded(self) -> NDArray[Any]:
        """Return `joined` with the extra symbol at both ends too, in 16 bits if they suffice."""
        gap = np.array([self.n_symbols], np.uint16 if self.n_symbols < 1 << 16 else np.int64)
        return np.concatenate([gap, *(batch.astype(gap.dtype) for batch in self.stream()), gap])

    def _split(self, data: Any) -> NDArray[Any] | list[NDArray[Any]]:
        """Return the sequences, as the rows of an array or as a list."""
        if np.ma.is_masked(data):
            raise ValueError(
                f"{self._name} has masked entries; split it into sequences at the gaps"
            )
        if hasattr(data, "__array__") and (array := np.asarray(data)).dtype != object:
            if array.ndim != 2:
                return [self._numeric(array, self._name)]
            if array.shape[1] == 1:
                self._refuse_column(len(array))
            self._numeric(array[:1, :1].ravel(), self._name)
            return array
        if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable):
            raise TypeError(
                f"{self._name} must be a sequence of integer {self._noun}s, such as [0, 1, 1], "
                f"not {type(data).__name__}"
            )
        items = data if isinstance(data, list | tuple) else list(data)
        if not items or np.isscalar(items[0]) or getattr(items[0], "ndim", 1) == 0:
            return [self._numeric(items, self._name)]
        parts = [self._numeric(item, f"{self._name}[{i}]") for i, item in enumerate(items)]
        if all(isinstance(i, list | tuple) and len(i) == 1 for i in items):
            self._refuse_column(len(items))
        return parts

    def _refuse_column(self, n_rows: int) -> None:
        if n_rows > 1 and not self._allow_column:
            raise ValueError(
                f"{self._name} has shape {(n_rows, 1)}, which could be one sequence or many. "
                f"Pass np.ravel({self._name}) for one, or list(np.array({self._name})) for many"
            )

    def _numeric(self, sequence: Any, name: str) -> NDArray[Any]:
        try:
            array = np.asarray(sequence)
        except ValueError:
            raise ValueError(f"{name} mixes {self._noun}s with sequences") from None
        if array.ndim != 1:
            raise ValueError(
                f"{name} must be a sequence of {self._noun}s, not of shape {array.shape}"
            )
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{name} must hold integer {self._noun}s, but holds {array.dtype.name}")
        return array

    def _batches(self) -> Iterator[tuple[NDArray[Any], Integers]]:
        """Yield runs of symbols, each with the offsets at which another sequence begins."""
        ends = np.cumsum(self.lengths)
        starts = ends - self.lengths
        first = 0
        while first < len(ends):
            last = max(first + 1, int(np.searchsorted(ends, starts[first] + BATCH, side="right")))
            group = self._parts[first:last]
            if len(group) == 1:
                symbols = group[0]
            else:
                symbols = group.ravel() if isinstance(group, np.ndarray) else np.concatenate(group)
            breaks = starts[max(first, 1) : last] - starts[first]
            yield symbols[:BATCH], breaks
            for offset in range(BATCH, len(symbols), BATCH):
                yield symbols[offset : offset + BATCH], breaks[:0]
            first = last

    def _largest_below(self, limit: int) -> int:
        """Return the largest symbol, having checked that all are integers in range."""
        largest, seen = 0, 0
        for symbols, _ in self._batches():
            if len(symbols) == 0:
                continue
            if symbols.dtype.kind == "f" and (fractional := symbols != np.floor(symbols)).any():
                self._refuse(symbols, fractional, seen, "must be integers")
            high = symbols.max().item()
            if symbols.min() < 0 or high >= limit:
                outside = (symbols < 0) | (symbols.astype(np.float64) >= limit)
                self._refuse(symbols, outside, seen, f"must be in the range 0 to {limit - 1}")
            largest, seen = max(largest, int(high)), seen + len(symbols)
        return largest

    def _refuse(self, symbols: NDArray[Any], bad: NDArray[np.bool_], seen: int, rule: str) -> None:
        offset = int(bad.argmax())
        ends = np.cumsum(self.lengths)
        part = int(np.searchsorted(ends, seen + offset, side="right"))
        position = seen + offset - (ends[part] - self.lengths[part])
        place = f"[{part}][{position}]" if len(ends) > 1 else f"[{position}]"
        value = "NaN" if np.isnan(symbols[offset]) else symbols[offset]
        raise ValueError(f"{self._name}{place} is {value}, but {self._noun}s {rule}")
