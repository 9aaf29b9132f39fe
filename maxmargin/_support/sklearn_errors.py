"""scikit-learn's warnings, without the second and the 100 MB that its package takes to import."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

_NAME = "sklearn.exceptions"


def convergence_warning() -> type[Warning]:
    """The very class that scikit-learn has, whichever of us is first. Its file imports nothing."""
    if _NAME not in sys.modules:
        package: Any = find_spec("sklearn")
        spec: Any = PathFinder.find_spec(_NAME, package.submodule_search_locations)
        spec.loader.exec_module(module := module_from_spec(spec))
        sys.modules.setdefault(_NAME, module)
    return sys.modules[_NAME].ConvergenceWarning
