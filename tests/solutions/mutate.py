"""Check that the tests of each assignment catch every mutant of its reference answers.

Usage, from the top folder, on Linux:

    make mutants
    make mutants ONLY="td-sr --task td_learn --seeds 5"
    python -m tests.solutions.mutate td-sr --seed autumn --messages

A mutant is a reference answer with one small change: to an operator, comparison, constant, index
or axis; a dropped statement, call or transpose; or an argument swapped or ignored. In a mutant,
`as_at_first(x)` is the value that x had in the first call, as if a student had typed it in.

A mutant that keeps its points shows a gap in the tests, unless it too does all that the task asks.
List each of those in equivalent/NAME.toml, under the id of its answer cell, with the reason:

    [[td_learn]]
    reason = "td_update returns a new array, so M is left as it was."
    mutants = ["M = M«.copy() → »"]

The check fails on a survivor that is not listed, on a listed mutant that is caught or no longer
exists, and on any mutant whose mark depends on the course seed.

A mutant is stopped long before psrgrade would stop it, and then counts as caught. So read those
that `--messages` shows as stopped, and list any that is only slow.
"""

import argparse
import json
import sys
import tomllib
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from psrgrade.catalog import Catalog
from psrgrade.notebook.assignment import Role

from .kernel import CRASHED, STOPPED, Kernel
from .mutants import mutants

EQUIVALENT = Path(__file__).with_name("equivalent")


def listed(path):
    """The keys of the equivalent mutants, by task."""
    keys = defaultdict(set)
    for task, groups in tomllib.loads(path.read_text("utf-8") if path.exists() else "").items():
        for group in groups:
            if not group.get("reason", "").strip():
                raise ValueError(f"In {path}, a group under {task} has no reason.")
            keys[task].update(group["mutants"])
    return keys


def mark(assignment, tasks, seeds, patience=5):
    """`failures[task][key][seed]` is the message that a mutant gets, or None if it survives."""
    cells = [cell for cell in assignment.with_role(Role.ANSWER) if cell.grade_id in tasks]
    sources = {cell.grade_id: mutants(cell.source) for cell in cells}
    failures = {task: defaultdict(dict) for task in sources}
    total = len(seeds) * sum(map(len, sources.values()))
    with tqdm(total=total, desc=assignment.name, leave=False, disable=None) as progress:
        for seed in seeds:
            with closing(Kernel(assignment, seed, patience)) as kernel:
                for cell in cells:
                    task = cell.grade_id
                    for key, source in sources[task].items():
                        failures[task][key][seed] = kernel.failure(task, source)
                        progress.update()
                    # Or a mutant that spoiled the process would pass for many that were caught.
                    if message := kernel.failure(task, cell.source):
                        raise RuntimeError(f"After its mutants, {task} itself fails: {message}")
    return failures


def faults(failures, equivalent):
    """What is amiss with the mutants of one task, as lines that can be pasted into its list."""
    found = dict.fromkeys(sorted(equivalent - set(failures)), "listed, but no longer exists")
    for key, messages in failures.items():
        passed = [seed for seed, message in messages.items() if message is None]
        if key in equivalent and set(messages.values()) <= {None, STOPPED}:
            continue
        if 0 < len(passed) < len(messages):
            found[key] = f"depends on the seed: survives under {passed}"
        elif passed:
            found[key] = "survives"
        elif key in equivalent:
            found[key] = "listed, but caught"
    return [f"{json.dumps(key, ensure_ascii=False)},  # {fault}" for key, fault in found.items()]


def report(name, failures, equivalent, show_messages=False):
    """Print the outcome for one assignment, and return whether all is well."""
    sound = True
    for task, marks in failures.items():
        first = {key: next(iter(messages.values())) for key, messages in marks.items()}
        outcomes = list(first.values())
        stopped = outcomes.count(STOPPED) + outcomes.count(CRASHED)
        counts = f"{len(first)} mutants, {outcomes.count(None)} survive, {stopped} stopped"
        print(f"{name} {task}: {counts}")
        for key, message in first.items():
            if show_messages and message:
                print(f"    {key}\n        {message.splitlines()[0]}")
        for line in faults(marks, equivalent[task]):
            print(f"    {line}")
            sound = False
    return sound


def _options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="default: every assignment")
    add("--task", action="append", help="the id of an answer cell; default: all")
    add("--seed", action="append", default=[], help="a course seed; default: the empty one")
    add("--seeds", type=int, default=0, metavar="N", help="the empty seed, and 1 to N - 1")
    add("--patience", type=float, default=5, help="stop at this multiple of the reference's time")
    add("--messages", action="store_true", help="show what each mutant is told")
    return parser, parser.parse_args()


def main():
    parser, options = _options()
    seeds = [*options.seed, *(str(seed or "") for seed in range(options.seeds))] or [""]
    catalog, sound = Catalog(), True
    if unknown := set(options.names) - set(catalog.assignments):
        parser.error(f"no assignment {min(unknown)}. Choose from: {', '.join(catalog.assignments)}")
    tasks = {
        name: [cell.grade_id for cell in catalog.named(name).with_role(Role.ANSWER)]
        for name in options.names or catalog.assignments
    }
    known = [task for ids in tasks.values() for task in ids]
    if unknown := set(options.task or []) - set(known):
        parser.error(f"no task {min(unknown)}. Choose from: {', '.join(known)}")

    for name, ids in tasks.items():
        equivalent = listed(EQUIVALENT / f"{name}.toml")
        for task in set(equivalent) - set(ids):
            print(f"{name} {task}: listed, but no longer exists")
            sound = False
        failures = mark(catalog.named(name), options.task or ids, seeds, options.patience)
        sound &= report(name, failures, equivalent, options.messages)
    return not sound


if __name__ == "__main__":
    sys.exit(main())
