"""Check that each reference solution scores full marks under many course seeds.

Usage: python tests/solutions/sweep_seeds.py [NAME...] [--seeds N]
"""

import argparse
import os
import sys

from tqdm import tqdm

from psrgrade.catalog import Catalog
from psrgrade.run.engine import grade
from psrgrade.testing import SEED_VARIABLE


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every assignment")
    parser.add_argument("--seeds", type=int, default=100)
    options = parser.parse_args()

    catalog, all_passed = Catalog(), True
    for name in options.names or catalog.assignments:
        assignment, passed = catalog.named(name), 0
        for seed in tqdm(range(options.seeds), desc=name, leave=False, disable=None):
            os.environ[SEED_VARIABLE] = str(seed)
            result = grade(assignment, assignment.cells)
            if result.score == result.max_score:
                passed += 1
            else:
                tqdm.write(f"Seed {seed}: {result.as_text()}")
        print(f"{name}: full marks under {passed} of {options.seeds} seeds")
        all_passed &= passed == options.seeds
    return not all_passed


if __name__ == "__main__":
    sys.exit(main())
