"""Make the mutants of an answer: copies of its cell, each with one small change."""

import ast
import copy
import re
from collections import Counter
from itertools import pairwise, takewhile

_OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.FloorDiv: [ast.Mult, ast.Mod],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Break: [ast.Continue],
    ast.Continue: [ast.Break],
}
_ORDER_MATTERS = ast.Sub | ast.Div | ast.FloorDiv | ast.Mod | ast.Pow | ast.MatMult
_CONFUSED = [
    ("all", "any"),
    ("argmax", "argmin"),
    ("cos", "sin"),
    ("exp", "exp2"),
    ("hstack", "vstack"),
    ("log", "log2"),
    ("log_softmax", "softmax"),
    ("max", "min"),
    ("maximum", "minimum"),
    ("mean", "median"),
    ("mean", "sum"),
    ("ones", "zeros"),
]
# Stands for a value that was typed in, and is right for the first test that the answer meets.
_AS_AT_FIRST = """
def as_at_first(value, seen=[]):
    if not seen:
        seen.append(__import__("copy").deepcopy(value))
    return __import__("copy").deepcopy(seen[0])
"""


def mutants(source):
    """The source of each mutant of a cell, by a key such as `row = row «@ → *» T[x]`.

    A key holds the changed line, so it outlasts edits to other lines. If the cell has nbgrader's
    solution markers, only what lies between them is changed.
    """
    tree, lines = ast.parse(source), _solution_lines(source)
    original = ast.unparse(tree)
    changed = []
    for holder, field, parameters, line in list(_places(tree)):
        node = holder[field]
        edits = list(_edits(node, parameters)) if line in lines else []
        if isinstance(node, ast.FunctionDef) and node.end_lineno in lines:
            edits += _ignoring_arguments(node)
        for edit in edits:
            holder[field] = edit
            changed.append(ast.unparse(ast.fix_missing_locations(tree)))
        holder[field] = node

    found, repeats = {}, Counter()
    for text in dict.fromkeys(changed):
        if text != original:
            key = _key(original, text)
            repeats[key] += 1
            key += f" #{repeats[key]}" if repeats[key] > 1 else ""
            found[key] = text + (_AS_AT_FIRST if "as_at_first" in text else "")
    return found


def _solution_lines(source):
    marked = "### BEGIN SOLUTION" in source
    inside, numbers = not marked, set()
    for number, line in enumerate(source.splitlines(), 1):
        if line.strip() in ("### BEGIN SOLUTION", "### END SOLUTION"):
            inside = "BEGIN" in line
        elif inside:
            numbers.add(number)
    return numbers


def _places(node, parameters=(), line=0):
    """Each node below `node` as `holder[field]`, with its function's parameters and its line."""
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        own = [argument.arg for argument in node.args.args]
        parameters = (own, *parameters)
    for name, value in ast.iter_fields(node):
        holder = value if isinstance(value, list) else vars(node)
        for field in range(len(value)) if isinstance(value, list) else [name]:
            child = holder[field]
            if isinstance(child, ast.AST) and not _is_docstring(child):
                at = getattr(child, "lineno", line)
                yield holder, field, parameters, at
                yield from _places(child, parameters, at)


def _is_docstring(node):
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _with(node, **fields):
    edited = copy.copy(node)
    vars(edited).update(fields)
    return edited


def _code(template, *nodes):
    return ast.parse(template.format(*(f"({ast.unparse(n)})" for n in nodes)), mode="eval").body


def _swaps(items):
    return [[*items[:i], b, a, *items[i + 2 :]] for i, (a, b) in enumerate(pairwise(items))]


def _drops(items):
    return [[*items[:i], *items[i + 1 :]] for i in range(len(items))]


def _ignoring_arguments(function):
    start = _is_docstring(function.body[0])
    for argument in function.args.args:
        fixed = ast.parse(f"{argument.arg} = as_at_first({argument.arg})").body
        yield _with(function, body=[*function.body[:start], *fixed, *function.body[start:]])
    for order in _swaps(function.args.args):
        yield _with(function, args=_with(function.args, args=order))


def _edits(node, parameters):
    """The nodes that a slip might put in place of `node`."""
    yield from (other() for other in _OPERATORS.get(type(node), []))
    if isinstance(node, ast.stmt) and not hasattr(node, "body"):
        yield ast.Pass()
    match node:
        case ast.Constant(value):
            yield from map(_literal, _other_constants(value))
        case ast.Name(name, ast.Load()):
            for names in parameters:
                yield from (
                    ast.Name(other, ast.Load()) for other in _partners(name, pairwise(names))
                )
        case ast.BinOp(left, operator, right):
            yield from (left, right)
            if isinstance(operator, _ORDER_MATTERS):
                yield ast.BinOp(right, operator, left)
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.BoolOp(values=values):
            yield from values
        case ast.AugAssign(target, _, value):
            yield ast.Assign([target], value)
        case ast.If() | ast.IfExp():
            yield from (_with(node, test=ast.Constant(always)) for always in (True, False))
        case ast.For() | ast.comprehension():
            for template in ("list({})[1:]", "list({})[:-1]"):
                yield _with(node, iter=_code(template, node.iter))
            yield from (_with(node, ifs=rest) for rest in _drops(getattr(node, "ifs", [])))
        case ast.Tuple(items) | ast.List(items):
            yield from (_with(node, elts=order) for order in _swaps(items))
        case ast.Attribute(value, "T" | "mT" | "real"):
            yield value
        case ast.Subscript(value, index, context):
            if isinstance(context, ast.Load):
                yield value
            if isinstance(value, ast.Attribute) and value.attr == "shape":
                yield _code("as_at_first({})", node)
            yield from (_with(node, slice=other) for other in _other_indices(index))
        case ast.Call():
            yield from _other_calls(node)


def _literal(value):
    return ast.parse(repr(value), mode="eval").body  # so that -1 gets its brackets in (-1) ** n


def _other_constants(value):
    match value:
        case bool():
            return [not value]
        case int():
            return [value + 1, value - 1]
        case 0.0:
            return [1.0]
        case float():
            # A tolerance goes wrong by orders of magnitude.
            factor = 1e4 if abs(value) < 1e-4 else 2
            return [float(f"{other:.12g}") for other in (value * factor, value / factor, 0)]
        case str():
            return [value + "?"]
    return []


def _partners(name, pairs):
    return [b if a == name else a for a, b in pairs if name in (a, b)]


def _other_indices(index):
    match index:
        case ast.Tuple(items):
            for i, item in enumerate(items):
                for other in _other_indices(item):
                    yield _with(index, elts=[*items[:i], other, *items[i + 1 :]])
        case ast.Slice():
            for end, inwards in [("lower", 1), ("upper", -1)]:
                bound = getattr(index, end)
                others = [None, *_off_by_one(bound)] if bound else [_literal(inwards)]
                yield from (_with(index, **{end: other}) for other in others)
        case ast.Name() | ast.Subscript() | ast.Call():
            yield from (*_off_by_one(index), ast.Constant(0))


def _off_by_one(node):
    if isinstance(node, ast.Constant | ast.UnaryOp):
        return []  # constants have edits of their own
    return [_code("{} + 1", node), _code("{} - 1", node)]


def _other_calls(call):
    function = call.func
    yield from (argument for argument in call.args[:1] if not isinstance(argument, ast.Starred))
    yield from (_with(call, args=order) for order in _swaps(call.args))
    yield from (_with(call, keywords=rest) for rest in _drops(call.keywords))
    match function:
        case ast.Name("len"):
            yield _code("as_at_first({})", call)
        case ast.Name(name):
            for other in _partners(name, _CONFUSED):
                yield _with(call, func=_with(function, id=other))
        case ast.Attribute(owner, name):
            if ast.unparse(owner).partition(".")[0] not in ("np", "jnp", "jax"):
                yield owner
            for other in _partners(name, _CONFUSED):
                yield _with(call, func=_with(function, attr=other))


def _key(original, mutant):
    """The line that differs, with the tokens that differ as «old → new»."""
    _, old, new, _ = _difference(original.splitlines(), mutant.splitlines())
    old, new = (
        re.findall(r"\d[\d.]*(?:e-\d+)?|\w+|[-+*/<>=!]+|.", " ".join(map(str.strip, lines)))
        for lines in (old, new)
    )
    start, old, new, end = map("".join, _difference(old, new))
    before, kept, after = old.partition(new or "\n")
    if before.endswith("(") and kept and after:  # a dropped call
        return f"{start}«{before} → »{kept}«{after} → »{end}"
    return f"{start}«{old} → {new}»{end}"


def _difference(old, new):
    """The start that two lists share, the middle of each, and the end that they share."""
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    return (
        old[:start],
        old[start : len(old) - end],
        new[start : len(new) - end],
        old[len(old) - end :],
    )


def _shared(old, new):
    return sum(takewhile(bool, (a == b for a, b in zip(old, new, strict=False))))
