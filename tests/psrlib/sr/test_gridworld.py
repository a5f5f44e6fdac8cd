import numpy as np
import pytest

from psrlib import sr

CLEAN = "#####\n#S..#\n#.#G#\n#####"
LINES = CLEAN.splitlines()


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        [line + "\n" for line in LINES],
        CLEAN.lower(),
        CLEAN.replace(".", " "),
        CLEAN.replace(".", "\xa0"),
        CLEAN.replace("#", "█").replace(".", "·"),
        "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n\r\n",
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("\n", "\n      "),
        "\n\t" + CLEAN.replace("\n", "\n\t") + "\n\t",
        *([gap.join(line) for line in LINES] for gap in [" ", "  ", ",", ", ", ";", "\t"]),
        *([gap.join(line).replace(".", " ") for line in LINES] for gap in [" ", ",", "\t"]),
    ],
)
def test_ways_of_typing_one_map(text):
    assert str(sr.Gridworld(text)) == CLEAN


def test_other_walls():
    assert str(sr.Gridworld(CLEAN.replace("#", "w").replace(".", " "), wall="w")) == CLEAN
    assert str(sr.Gridworld("+--+\n|S |\n+--+", wall="+-|")) == "####\n#S.#\n####"
    assert sr.Gridworld("SFF\nFHG", wall="").indicator("f").sum() == 3


def test_an_empty_row_of_a_spreadsheet_is_floor():
    for gap in ",\t":
        assert str(sr.Gridworld("S,,\n,,\n,#,G".replace(",", gap))) == "S..\n...\n.#G"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "text is empty"),
        ("##\n##", "no floor"),
        ("####\n#.#\n####", "line 2 of text has 3 cells, where other lines have 4"),
        ("Labyrinth\n" + CLEAN, "line 1 .* no title"),
        ("#S?#", "line 1 of text has '\\?'"),
        ("#####\n#. .#\n#####", "could be floor or part the cells"),
        ("# S #\n# G #", "could be floor or part the cells"),
        ("S  \n  G", "floor cannot be told from indentation"),
        ("XXX\nX.X\nXXX", "wall='X'"),
        ("111\n101\n111", "wall='1'"),
        (["." * 2001] * 2001, "past the limit"),
        (np.zeros((2, 2)), "text must be a string"),
    ],
)
def test_maps_that_cannot_be_read(text, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sr.Gridworld(text)


def test_moves_slips_and_doors():
    def outcomes(**options):
        return sr.Gridworld(".D\n.#", **options).lookahead(np.eye(3))

    assert outcomes().argmax(axis=2).tolist() == [[0, 1, 2, 0], [1, 1, 1, 0], [0, 2, 2, 2]]
    assert outcomes(slip=0.2)[0, 1] == pytest.approx([0.1, 0.85, 0.05])
    assert outcomes(closed="d").argmax(axis=2)[:2].tolist() == [[0, 0, 2, 0], [1, 1, 1, 0]]


@pytest.mark.parametrize(
    ("world", "goal", "steps"),
    [
        (sr.four_rooms(), "A", 12),
        (sr.four_rooms(closed="1"), "A", 26),
        (sr.track(7), "G", 6),
        (sr.detour_maze(), "A", 8),
        (sr.detour_maze(closed="1"), "A", 14),
    ],
)
def test_shortest_ways_through_the_named_maps(world, goal, steps):
    values = sr.value_iteration(world, world.indicator(goal), 0.9).values
    assert values[world.state("S")] == pytest.approx(10 * 0.9**steps)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda world: world.state("Z"), "landmarks are: G, S"),
        (lambda world: world.state("SG"), "names 2 cells"),
        (lambda world: world.state((0, 0)), "is a wall"),
        (lambda world: world.state(3), r"landmark or \(row, column\)"),
        (lambda world: world.field([1, 2]), "there are 5 states"),
        (lambda world: sr.Gridworld(str(world), closed="D"), "closed has 'D'"),
        (lambda world: sr.Gridworld(str(world), slip=2), "slip must"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(sr.Gridworld(CLEAN))
