"""Launchers whose processes see Python, its libraries and one assignment's data, and no more.

There are two levels. `sandbox` uses namespaces. `jail` is for root where those are refused, as
in a container. Each has a partner that runs inside the new process: `isolation` and `demotion`.
"""
