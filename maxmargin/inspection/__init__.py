"""Views of a trained model: its support vectors, its dual variables, and why it predicts."""

from structures._lazy import lazy_names

_HOMES = {
    "SupportVector": "support_vectors",
    "SupportVectors": "support_vectors",
    "Duals": "duals",
    "restricted_qp": "duals",
    "verify": "verification",
    "Verification": "verification",
    "path": "paths",
    "choose_C": "paths",
    "Path": "paths",
    "Table": "tables",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
