"""Grading a class

Both graders are timed as commands, from start to finish. The submissions lack the figure cells,
which psrgrade would skip and nbgrader would run, so that both do the same work. Set
BENCH_STUDENTS to compare them on a class of other than 40.
"""

import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from harness import Row, duration, ratio_row

from psrgrade.catalog import Catalog
from psrgrade.course import configuration_file
from psrgrade.notebook.assignment import Role, role

TD_SR = Catalog().named("td-sr")
STUDENTS = int(os.environ.get("BENCH_STUDENTS", 40))


def hand_in(course, students):
    """A class in which three students of four get one task wrong."""
    answers = list(TD_SR.answers)
    for student in range(students):
        notebook = json.loads(TD_SR.student_version)
        wrong = answers[student // 4 % len(answers)] if student % 4 else None
        kept = []
        for cell, original in zip(notebook["cells"], TD_SR.cells, strict=True):
            if role(original) is Role.ANSWER:
                faulty = f"def {wrong}(*arguments):\n    return {student}"
                cell["source"] = faulty if original.grade_id == wrong else original.source
            if role(original) is not Role.DEMO:
                kept.append(cell)
        path = course / "submitted" / f"student{student:03}" / "td-sr" / "td-sr.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps({**notebook, "cells": kept}))
    return course


def run(course, command):
    """A command's seconds, and the peak megabytes of its main process."""
    environment = {**os.environ, "PSRGRADE_SEED": "benchmark"}
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            [sys.executable, "-m", *command.split()],
            cwd=course,
            env=environment,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss / 1e6)
            time.sleep(0.02)
        log.seek(0)
        assert process.returncode == 0, log.read()
    return time.perf_counter() - start, peak


def ours(course):
    return run(course, "psrgrade grade td-sr submitted --out out")


def scores(path, student_column):
    with path.open(encoding="utf-8-sig") as file:
        return {row[student_column]: float(row["score"]) for row in csv.DictReader(file)}


def against_stock(course):
    hand_in(course, STUDENTS)
    times = []
    for _ in range(5):  # a short run feels the machine's noise far more than a long one
        shutil.rmtree(course / "out", ignore_errors=True)
        times.append(ours(course)[0])
    our_time = statistics.median(times)
    shutil.copy(configuration_file(), course)
    run(course, "nbgrader generate_assignment td-sr")
    their_time, _ = run(course, "nbgrader autograde td-sr")
    run(course, "nbgrader export")
    work = f"{STUDENTS} `td-sr` submissions, confined"
    yield ratio_row(work, our_time, "`nbgrader autograde`", their_time, 20)
    yield Row("Our five runs", f"{duration(min(times))} to {duration(max(times))}")
    mine, theirs = (
        scores(course / "out/grades.csv", "student"),
        scores(course / "grades.csv", "student_id"),
    )
    equal = sum(mine[student] == score for student, score in theirs.items())
    yield Row("Scores equal to nbgrader's", f"{equal} of {STUDENTS}", "all", equal == STUDENTS)
    again, _ = ours(course)
    share = f"{duration(again)}, or {again / our_time:.0%} of the first"
    yield Row("A second run, with nothing changed", share, "at most 10%", again <= our_time / 10)


def growth(folder):
    small, small_peak = ours(hand_in(folder / "small", 40))
    large, large_peak = ours(hand_in(folder / "large", 400))
    assert len(scores(folder / "large/out/grades.csv", "student")) == 400
    times = f"{duration(large)}; 40 take {duration(small)}"
    yield Row("400 submissions", times, "at most 10× the time", large <= 10 * small)
    peaks = f"{large_peak:.0f} MB; {small_peak:.0f} MB for 40"
    yield Row("Peak memory of the main process", peaks, "within 20%", large_peak < 1.2 * small_peak)


def rows():
    if shutil.which("bwrap") is None:
        yield Row("Grading a class", "not run: bubblewrap is not installed")
        return
    with tempfile.TemporaryDirectory() as folder:
        yield from against_stock(Path(folder, "race"))
        yield from growth(Path(folder))
