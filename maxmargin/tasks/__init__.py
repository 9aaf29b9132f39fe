"""Tasks turn users' data into a problem, and outputs back into users' labels."""

from structures._lazy import lazy_names

_HOMES = {
    "Task": "base",
    "Alignment": "alignment",
    "Candidates": "_lists",
    "ConstituencyParsing": "constituency",
    "DependencyParsing": "dependency",
    "GraphLabeling": "graph_labeling",
    "Multiclass": "multiclass",
    "Multilabel": "multilabel",
    "Reranking": "reranking",
    "Segmenting": "segmenting",
    "Tagging": "tagging",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
