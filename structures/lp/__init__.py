"""Linear programs: solving them, their duals and vertices, and their files."""

from structures._lazy import lazy_names

_HOMES = {
    "LinearProgram": "program",
    "read_lp": "reading",
    "read_polytope": "reading",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
