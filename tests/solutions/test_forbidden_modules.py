"""`forbid` passes over a module that does not exist, so a ban could lapse unseen when one moves."""

import ast
import importlib

import pytest

from psrgrade.catalog import Catalog
from psrgrade.notebook.assignment import Role

ASSIGNMENTS = Catalog().assignments


def forbidden(assignment):
    """Every module that a test cell's `forbid` names."""
    lists = [
        node.value
        for cell in assignment.with_role(Role.TEST)
        for node in ast.walk(ast.parse(cell.source))
        if isinstance(node, ast.keyword) and node.arg == "forbid"
    ]
    names = {node.id for value in lists for node in ast.walk(value) if isinstance(node, ast.Name)}
    namespace = {}
    for cell in assignment.with_role(Role.GIVEN):
        if cell.binds & names:
            exec(cell.source, namespace)
    return {module for value in lists for module in eval(ast.unparse(value), namespace)}


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_every_forbidden_module_exists(name):
    modules = forbidden(ASSIGNMENTS[name])
    assert modules
    for module in modules:
        assert importlib.import_module(module).__name__ == module
