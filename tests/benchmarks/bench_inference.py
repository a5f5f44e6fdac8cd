"""Inferring ε-machines

Set SYMBOL_DATA to a folder that holds transCSSR's even.dat, golden-mean.dat, period4.dat and
rip.dat to include those. `random_machines.py` defines "distinguishable".
"""

import os
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from emic.inference import CSSR, CSSRConfig
from harness import Row, duration, race, seconds
from random_machines import random_machine, same_topology

from psrlib import cm, processes

N = 10**5
FINITE = ("coin", "golden_mean", "even", "zero_one_random", "rrxor", "nemo", "random_insertion")
ENDLESS = ("mess3", "probability_clock", "simple_nonunifilar_source", "two_state_source")
FILES = {"even": 2, "golden-mean": 2, "period4": 4, "rip": 3}


def emic_cssr(data):
    """Return the work of emic's CSSR at length 8, with its input already converted."""
    return partial(CSSR(CSSRConfig(max_history=8, significance=0.001)).infer, data.tolist())


def verdicts(machines):
    counts = Counter(machine.verdict for machine in machines)
    return ", ".join(f"{n} {verdict}" for verdict, n in counts.most_common())


def named_processes():
    for name in FINITE:
        source = getattr(processes, name)()
        found = [cm.infer(source.sample(N, seed), seed) for seed in range(100)]
        right = sum(same_topology(machine, source) for machine in found)
        result = f"**{right}** of 100 seeds ({verdicts(found)})"
        yield Row(f"`infer`, right topology from 10⁵ symbols: {name}", result, "95", right >= 95)


def random_processes():
    rng = np.random.default_rng(0)
    sources = [random_machine(m, k, rng) for m in range(2, 7) for k in (2, 3) for _ in range(30)]
    found = [cm.infer(source.sample(N, rng), rng) for source in sources]
    pairs = list(zip(found, sources, strict=True))
    sized = sum(machine.n_states == source.n_states for machine, source in pairs)
    wrong = [machine for machine, source in pairs if not same_topology(machine, source)]
    yield Row(
        "`infer`, right number of states: random machines, 2 to 6 states, 2 or 3 symbols",
        f"**{sized}** of {len(pairs)} ({verdicts(found)}); "
        f"wrong topology in {len(wrong)}" + (f" ({verdicts(wrong)})" if wrong else ""),
        "90%",
        sized >= 0.9 * len(pairs),
    )


def endless_processes():
    for name in ENDLESS:
        source = getattr(processes, name)()
        found = [cm.infer(source.sample(N, seed), seed) for seed in range(10)]
        doubted = all(machine.verdict != "supported" for machine in found)
        yield Row(f"`infer`, 10 seeds of 10⁵: {name}", verdicts(found), "none supported", doubted)


def files():
    if "SYMBOL_DATA" not in os.environ:
        yield Row("`infer` on transCSSR's four files", "not run: set SYMBOL_DATA")
        return
    for name, n_states in FILES.items():
        digits = Path(os.environ["SYMBOL_DATA"], f"{name}.dat").read_text().strip()
        machine = cm.infer(list(map(int, digits)), 0)
        result = f"{machine.n_states} states, {machine.verdict}"
        yield Row(f"`infer` on {name}.dat", result, str(n_states), machine.n_states == n_states)


def speeds():
    sources = {name: getattr(processes, name)() for name in (*FINITE, "mess3")}
    sources["random, 6 states and 3 symbols"] = random_machine(6, 3, np.random.default_rng(1))
    for name, source in sources.items():
        data = source.sample(N, 0)
        work = f"`infer` on 10⁵ symbols: {name}"
        yield race(work, partial(cm.infer, data, 0), "emic's CSSR", emic_cssr(data), 1, rounds=1)
    data = processes.rrxor().sample(10**7, 0)
    yield Row("`infer` on 10⁷ symbols: rrxor", duration(seconds(partial(cm.infer, data, 0))))

    for name in ("even", "golden_mean"):
        source = getattr(processes, name)()
        ours = partial(cm.cssr, data := source.sample(10**6, 0), 8)
        yield race(f"`cssr`, 10⁶ symbols, length 8: {name}", ours, "emic", emic_cssr(data), 200, 3)
        right = sum(same_topology(cm.cssr(source.sample(10**6, s), 8), source) for s in range(100))
        yield Row(f"`cssr`, right topology from 10⁶ symbols: {name}", f"{right} of 100 seeds")

    compare = partial(cm.compare_topologies, processes.even().sample(N, 0), 4)
    compare()
    work = "`compare_topologies`, 10⁵ symbols, all 2,662 binary topologies of up to 4 states"
    yield Row(work, duration(seconds(compare)))


def rows():
    for part in (named_processes, random_processes, endless_processes, files, speeds):
        yield from part()
