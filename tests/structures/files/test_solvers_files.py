"""Files as solvers write them, and the places where solvers disagree."""

import csv
import warnings

import pytest

from structures import FormatError, LinearProgram, read_lp
from structures.text import Notice

MPS = "NAME / ROWS /  N obj /  L c / COLUMNS / {} / RHS /  R c 5 / {}ENDATA"
MARKED = " M 'MARKER' 'INTORG' /  a obj -3 c 1 /  b obj -2 c 1 /  M 'MARKER' 'INTEND'"
TRIANGLE = "begin / 3 3 integer / 1 0 0 / 1 1 0 / 1 0 1 / end"


def whole(objective, *rest):
    return " / ".join(["Maximize", f" obj: {objective}", "Subject To", *rest, "End"])


@pytest.mark.parametrize(
    ("content", "optimum"),
    [
        *(
            (whole("x", f"{word}: x <= 3", "c2: x <= 4"), 3)
            for word in ("bound", "st", "end", "sos")
        ),
        *((whole("x", f"{word}:", "x <= 3", "c2: x <= 4"), 3) for word in ("bounds", "gen", "max")),
        (whole("x", "bin: x", "+ y <= 3"), 3),
        ("Maximize / max: x / Subject To / x <= 3 / End", 3),
        ("Maximize / free: 2 x / Subject To / x <= 3 / End", 6),
        ("max: x; / bound: x <= 3; / c2: x <= 4;", 3),
        ("max: -x / st: x >= -9 / bounds: x >= -3 / c2: x >= -4", 4),
        ("max -x / subject to / x >= -9 / bounds: / x >= -3", 3),
        (whole("aux", "2 aux <= 3", "Generals", "aux"), 1),
        (whole("aux + x", "2 aux + 2 x <= 3", "Generals", "aux x"), 1),
        ("Maximize / free / Subject To / 2 free <= 3 / Generals / free / End", 1),
        (whole("-aux", "aux >= -3", "Bounds", "aux free"), 3),
        (whole("-x", "c1: x >= -4", "Bounds", "x >= 1", "x free"), 4),
        (whole("-x", "c1: x >= -4", "Bounds", "x free", "x >= 1"), -1),
        (whole("x", "c: x <= 2", "bounds", "bin", "gen", "semi"), 2),
        (whole("x", "none: <= 1", "c: x <= 2"), 2),
        (whole("x", "c: x <= 2", "Lazy Constraints", "d: x <= 1", "User Cuts", "e: x <= 5"), 1),
        (whole("x(0,b~c)", "r: x(0,b~c) + ~r_1 = 4", "Bounds", "1 <= ~r_1 <= 2"), 3),
        (whole("J&, + 2 a/b", "J&,: J&, + a/b <= 3", "Bounds", "a/b <= 1", "Generals", "J&,"), 4),
        (whole("b!% + `q;", "c: b!% + `q; <= 3"), 3),
        (whole("x", "c: x <= 1e30"), float("inf")),
        ("max: x; / c: x + y >= 1; / c: <= 8;", 8),
        ("max: ; / c: x >= 1;", 0),
        # The starts of files that Gurobi, SCIP and lp_solve wrote, with their names.
        (
            "\\ LP format - for model browsing. / "
            + whole("3f + x[0,-1]", "2nd: 3f + x[0,-1] <= 2"),
            2,
        ),
        (
            "\\ SCIP STATISTICS / "
            + whole(
                "+1 7 +2 ...1 +5", "9: +1 7 +1 ...1 <= +4", "Bounds", "0 <= ...1 <= 1", "7 free"
            ),
            10,
        ),
        (
            "/* Objective function */ / min: -2 x[1,a] +3f -5; / 2nd: +26 >= +x[1,a] -3f >= -4; / "
            "x[1,a] <= 2.5; / 3f >= -Inf; / int x[1,a];",
            -33,
        ),
        # Solvers' files that people have edited.
        ("\\* a *\\ / " + whole("x", "c: x + 1 <= y", "y <= 4"), 3),
    ],
)
def test_the_optimum_is_that_of_the_solvers(read, content, optimum):
    with warnings.catch_warnings(action="error"):
        assert read(content).solve().value == optimum


@pytest.mark.parametrize(
    ("content", "optimum", "words"),
    [
        (whole("x + y", "#1: x <= 1", "c2: x + y <= 4", "c3: y <= 1"), 4, "line 4: .*a row"),
        ("max: a; / cap: a + b <= 7; / b >= -3;", 10, "line 3: as in lp_solve"),
        ("max: a; / cap: a + b <= 7; / -2 b <= 6;", 10, "line 3: as in lp_solve"),
        (whole("x", "c: x <= 9", "Bounds", "x <= 5", "x free"), 5, "HiGHS and GLPK"),
        (whole("-x", "c: x <= 9", "Bounds", "x >= 1", "Binary", "x"), -1, "binary"),
        (whole("-x", "c: x <= 9", "bounds: x >= -1"), 0, "drop the colon"),
        (whole("x", "c: x <= 1e25"), 1e25, "infinite"),
        ("\\* Problem: a *\\ / \\* constant term = 5 *\\ / " + whole("x", "x <= 1"), 1, "constant"),
        ("\\* a *\\ / " + whole("2x", "x <= 1"), 2, "arithmetic"),
        (MPS.format(MARKED, ""), -15, "line 7: .*mps-binary"),
        (MPS.format(" x obj -1 c 1", " R obj 2 / "), -7, "GLPK and lp_solve give it the other"),
        ("* Problem: a / * Class: LP / " + MPS.format(" x obj -1 c 1", " R obj 2 / "), -3, "GLPK"),
        ("*<meta origsense='MAX'> / " + MPS.format(" x obj -1 c 1", ""), -5, "flipped"),
    ],
)
def test_where_solvers_disagree_there_is_a_notice(read, content, optimum, words):
    with pytest.warns(Notice, match=words):
        assert read(content).solve().value == optimum


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (whole("x", "c: x <= 2", "semi", "x"), "line 5: .*not linear"),
        (whole("x", "c: x <= 2", "General Constraints", "g: x = ABS ( y )"), "not linear"),
        (whole("x + y", "c: x/y <= 2"), "not linear"),
        (whole("x", "c: 0,5 x <= 2"), "comma"),
        (whole("x", "c: x + [ x ^ 2 ] <= 2"), "quadratic"),
        (MPS.format(" x obj 1", "BOUNDS /  SC B x 4 / "), "semi-continuous"),
        ("DIM = 2 /  / INEQUALITIES_SECTION / (1) x1 + x2 <= 1 / END", "PORTA"),
        ("DIM = 2 /  / CONV_SECTION / 0 1 / 1 0 / 1 1 / END", "PORTA"),
    ],
)
def test_what_is_not_a_linear_program_is_named(read, content, words):
    with pytest.raises(FormatError, match=words):
        read(content, "a")


def test_marked_integers_can_be_read_as_binary(read):
    assert read(MPS.format(MARKED, ""), format="mps-binary").solve().value == -5
    bounded = MPS.format(MARKED, "BOUNDS /  LO B b 0 / ")
    assert read(bounded, format="mps-binary").solve().value == -11


def test_only_a_star_in_the_first_position_hides_a_column(read):
    columns = " *y obj -2 c 1 / *z obj -3 c 1 /    * a remark /  x obj -1 c 1"
    lp = read(MPS.format(columns, "BOUNDS /  UP B *y 1 / "))
    assert lp.variable_names == ["*y", "x"] and lp.solve().value == -6


def test_lazy_rows_in_mps_are_rows_and_an_empty_section_is_nothing(read):
    content = MPS.format(" x obj -1 c 1 /  x d 1", " R d 2 / SOS / ")
    assert read(content.replace("COLUMNS", "LAZYCONS /  L d / COLUMNS")).solve().value == -2


@pytest.mark.parametrize(
    "content",
    [
        whole("x + 5 Constant", "c: x <= 1", "Bounds", "Constant = 1"),
        whole("+5 ONE_VAR_CONSTANT +1 x", "c: x <= 1", "one: ONE_VAR_CONSTANT = 1"),
        whole("x + 5", "_dummy: __dummy = 0", "c: x + __dummy <= 1"),
    ],
)
def test_a_variable_that_carries_a_constant_is_folded_back(read, content):
    lp = read(content)
    assert (lp.variable_names, lp.constant, lp.row_names + lp.eq_names) == (["x"], 5, ["c"])


def test_cdds_options_are_obeyed(read):
    for content in (TRIANGLE + " / hull", "hull / " + TRIANGLE):
        assert read(content, "a.ine").vertices().tolist() == [[0, 0], [0, 1], [1, 0]]
    rows = "hull of nothing / begin / 3 3 integer / 0 1 0 / 0 0 1 / 1 -1 -1 / end"
    assert read(rows + " / partial_enum 1 3", "a.ine").vertices().tolist() == [[0, 1], [1, 0]]
    with pytest.warns(Notice, match="project is not obeyed"):
        read(rows + " / project 1 1", "a.ine")


def test_a_cube_is_written_for_cdd_without_an_objective(tmp_path):
    LinearProgram([0, 0, 0], bounds=(0, 1)).write(path := tmp_path / "cube.ine")
    assert path.read_text().split()[-1] == "end" and len(read_lp(path).vertices()) == 8


@pytest.mark.parametrize("names", [["2024", "2025"], ["1", "2"], ["=1+1", "-x"], ["'=a", "@b"]])
def test_names_in_a_table_come_back_and_are_no_formulas(meaning, tmp_path, names):
    lp = LinearProgram([1, 2], [[1, 3]], [4], variable_names=names, row_names=["+r"])
    lp.write(path := tmp_path / "a.csv")
    header, _, row = csv.reader(path.read_text().splitlines())
    assert not [cell for cell in (*header, row[0]) if cell[0] in "=+-@"]
    back = read_lp(path)
    assert meaning(back) == meaning(lp) and back.row_names == ["+r"]


GUROBI = "\\ LP format - for model browsing. / Minimize / {} / Subject To / {} / End"
LP_SOLVE = "/* Objective function */ / min: {}; / {}"
AS_TYPED = "min a - 3 b - c + x + 2 d; a + 2 b + x <= 10; 2 a - c + d >= 1; b + c = 3; b <= 2"


@pytest.mark.parametrize(
    "content",
    [
        GUROBI.format(
            "1 - 3 2 - 3 / + x + 2 010",
            "1: 1 + 2 2 + x <= 10 / 2: 2 1 - 3 + 010 / >= 1 / 3: 2 + 3 = 3 / 4: 2 <= 2 / Bounds / "
            "1 <= 1 <= 9 / 3 free / 010 <= 3 / Generals / 2",
        ),
        LP_SOLVE.format(
            "+1 -3 2 -3 / +x +2 010",
            "1: +1 +2 2 +x <= 10; / 2: +2 1 -3 +010 >= 1; / 3: +2 +3 = 3; / 4: +2 <= 2; / "
            "1 <= 1 <= 9; / 3 >= -Inf; / 010 <= 3; / int 2;",
        ),
    ],
)
def test_names_that_are_numbers_need_no_coefficient(read, meaning, content):
    typed = read(f"{AS_TYPED} / bounds / 1 <= a <= 9 / c free / d <= 3 / general / b")
    typed.variable_names = ["1", "2", "3", "x", "010"]
    assert meaning(read(content)) == meaning(typed)


@pytest.mark.parametrize(
    ("content", "optimum"),
    [
        (GUROBI.format("- 1 - 2", "R0: 1 + 2 <= 5"), -5),
        (GUROBI.format("- 1 - 2", "R0: 2 1 + 2 2 <= 8"), -4),
        (LP_SOLVE.format("-1 -2 -2", "+6 >= +1 +2 >= 1;"), -8),
        (LP_SOLVE.format("-1 -2 +7.5", "c: +2 1 +2 2 <= 8;"), 3.5),
        ("max: x + y; / 1: x + 2 y <= 4; / 2: x <= 2;", 3),
    ],
)
def test_a_number_is_told_from_a_name(read, content, optimum):
    assert read(content).solve().value == pytest.approx(optimum)


def test_a_number_that_may_be_a_constant_or_a_name_is_pointed_out(read):
    with pytest.raises(FormatError, match="line 2: the last 2 may be the objective's constant"):
        read(LP_SOLVE.format("-3 1 -2", "c: +1 +2 <= 5;"))
    with pytest.warns(Notice, match="stands alone in a row is read as a constant"):
        assert read(LP_SOLVE.format("-x", "c: +x +2 <= 5;")).solve().value == -3
