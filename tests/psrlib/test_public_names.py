"""What `help` shows of every public name."""

import importlib
import inspect
import re

import pytest

NAMES = "cm datasets em io markov neural offpolicy planning plot probes processes spectral sr words"
PACKAGES = ["psrlib", *(f"psrlib.{name}" for name in NAMES.split())]


def exported(module):
    if hasattr(module, "__all__"):
        return {name: getattr(module, name) for name in module.__all__}
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", "") == module.__name__
    }


def public():
    """Return each public function, class and method once, under the first name that it has."""
    found = {}
    for package in PACKAGES:
        for name, value in exported(importlib.import_module(package)).items():
            if inspect.isfunction(value) or inspect.isclass(value):
                found.setdefault(value, f"{package}.{name}")
            for method in dir(value) if inspect.isclass(value) else ():
                function = getattr(member := getattr(value, method, None), "__func__", member)
                ours = inspect.isfunction(function) and function.__module__.startswith("psrlib")
                if ours and not method.startswith("_"):
                    found.setdefault(function, f"{package}.{name}.{method}")
    return [pytest.param(value, id=name) for value, name in found.items()]


def signature(value):
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    return inspect.Signature() if is_error else inspect.signature(value)


@pytest.mark.parametrize("value", public())
def test_the_signature_is_readable(value):
    """Without ``from __future__ import annotations``, each alias is spelled out in full."""
    shown = signature(value)
    assert not re.search(r"numpy\.\w+\[|typing\.|collections\.|psrlib\.| at 0x", str(shown))
    assert all(len(str(parameter)) <= 100 for parameter in shown.parameters.values())
