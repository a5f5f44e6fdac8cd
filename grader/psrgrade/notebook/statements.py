"""Split a cell into top-level statements, and find the global names of each."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from IPython.core.inputtransformer2 import TransformerManager


@dataclass(frozen=True)
class Statement:
    """Statement number `index` of `cell`, which is Python with any magics translated.

    A cell that does not parse is one statement, which raises the syntax error when run.
    """

    cell: str
    index: int
    fingerprint: str
    binds: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    imports: frozenset[str] = frozenset()
    defines_function: bool = False

    @property
    def meant_to_bind(self) -> frozenset[str]:
        """Its names or, in a cell that does not parse, those that look as if they are defined."""
        pattern = r"(?m)^[ \t]*(?:def[ \t]+(\w+)|(\w+)[ \t]*=)"
        found = re.findall(pattern, self.cell) if self.fingerprint == self.cell else []
        return self.binds or frozenset(function or variable for function, variable in found)

    @property
    def first_line(self) -> str:
        return self.fingerprint.strip().partition("\n")[0][:60]


@lru_cache(maxsize=256)  # most cells are the same in every submission
def split(source: str) -> tuple[Statement, ...]:
    """The top-level statements of a cell. Nothing is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            source = TransformerManager().transform_cell(source)
            body = ast.parse(source).body
            return tuple(_describe(source, index, node) for index, node in enumerate(body))
    except (SyntaxError, ValueError, RuntimeError, MemoryError):
        return (Statement(source, 0, source),)


def _describe(cell: str, index: int, node: ast.stmt) -> Statement:
    text = ast.unparse(node)
    table = symtable.symtable(text, "<cell>", "exec")
    binds = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
    uses = set(_globals_used(table))
    imports = set()
    match node:
        case ast.Import(names=names):
            imports = {alias.name for alias in names}
        case ast.ImportFrom(module=str(module), names=names):
            imports = {module, *(f"{module}.{alias.name}" for alias in names)}
        case ast.Expr(
            ast.Call(ast.Attribute(attr="run_cell_magic"), [_, _, ast.Constant(str(body))])
        ):
            for inner in split(body):
                binds |= inner.binds
                uses |= inner.uses
    return Statement(
        cell,
        index,
        text,
        frozenset(binds),
        frozenset(uses),
        frozenset(imports),
        isinstance(node, ast.FunctionDef),
    )


def _globals_used(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name()
    for child in table.get_children():
        yield from _globals_used(child)


def reachable(names: set[str], statements: list[Statement]) -> set[str]:
    """`names`, the names used by the statements that bind them, and so on."""
    found = set(names)
    while more := {n for s in statements if s.binds & found for n in s.uses} - found:
        found |= more
    return found
