"""Imports point one way, public names resolve and are documented, and the demo makes its point."""

import ast
import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from maxmargin.cli import main

ROOT = Path(__file__).parents[2]


def imports(folder):
    """What a package imports when it runs, which leaves out imports for type checking alone."""
    for path in (ROOT / folder).rglob("*.py"):
        tree = ast.parse(path.read_text())
        tree.body = [
            n for n in tree.body if "TYPE_CHECKING" not in ast.dump(getattr(n, "test", ast.Pass()))
        ]
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "barred"),
    [
        ("structures", r"maxmargin"),
        ("maxmargin/problem", r"maxmargin\.(tasks|smo|qp|learners|inspection|io|cli)"),
        *[
            (f"maxmargin/{name}", r"maxmargin\.(learners|cli|[A-Z])")
            for name in ("io", "inspection", "smo", "qp")
        ],
        *[(f"maxmargin/{name}", r"structures\.catalog") for name in ("smo", "qp")],
    ],
)
def test_imports_point_one_way(folder, barred):
    found = list(imports(folder))
    assert found and not [name for name in found if re.match(barred, name)]


@pytest.mark.parametrize(
    "package",
    ["structures", "maxmargin", "maxmargin.tasks", "maxmargin.kernels", "maxmargin.inspection"],
)
def test_public_names_resolve_and_are_in_the_reference(package):
    reference = "".join(page.read_text() for page in (ROOT / "docs/reference").glob("*.md"))
    module = import_module(package)
    assert all(getattr(module, name) is not None for name in module.__all__)
    assert not [name for name in module.__all__ if not re.search(rf"\b{name}\b", reference)]


def test_help_imports_nothing_heavy():
    code = "import sys; from maxmargin.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "typer" in loaded.split()
    assert not {"numpy", "numba", "scipy", "sklearn", "cvxpy"} & set(loaded.split())


def test_the_demos_solvers_agree_and_its_structure_helps(capsys):
    assert main(["demo", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert list(figures["optima"].values()) == pytest.approx([figures["optima"]["smo"]] * 5)
    assert figures["accuracy"]["all different"] > figures["accuracy"]["digit by digit"] + 0.01
