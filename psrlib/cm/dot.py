"""Export a machine to Graphviz."""

from __future__ import annotations

from collections.abc import Sequence

from psrlib.models.hmm import HMM


def to_dot(
    model: HMM, *, names: Sequence[str] | None = None, alphabet: Sequence[str] | None = None
) -> str:
    """Return `model` in Graphviz's DOT language, with edges labelled ``symbol | probability``.

    Probabilities have every digit needed to read them back exactly. `names` and `alphabet` say what
    to call the states and the symbols; by default, their numbers. See also `HMM.pruned`.

    >>> from psrlib import cm, processes
    >>> print(cm.to_dot(processes.golden_mean(), names="AB"), end="")
    digraph {
      rankdir=LR;
      node [shape=circle];
      0 [label="A"];
      1 [label="B"];
      0 -> 1 [label="0 | 0.5"];
      0 -> 0 [label="1 | 0.5"];
      1 -> 0 [label="1 | 1.0"];
    }
    """
    model = HMM.checked(model).pruned()
    states = _escaped(names, "names", model.n_states)
    symbols = _escaped(alphabet, "alphabet", model.n_symbols)
    lines = ["rankdir=LR", "node [shape=circle]"]
    lines += [f'{i} [label="{name}"]' for i, name in enumerate(states)]
    lines += [
        f'{i} -> {j} [label="{symbols[x]} | {float(p)!r}"]'
        for i, x, j, p in zip(*model.edges, strict=True)
    ]
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _escaped(labels: Sequence[str] | None, name: str, count: int) -> list[str]:
    if labels is not None and len(labels) != count:
        raise ValueError(f"{name} has {len(labels)} entries, but the model needs {count}")
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"})
    return [str(label).translate(escapes) for label in (range(count) if labels is None else labels)]
