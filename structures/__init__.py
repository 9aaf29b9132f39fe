"""Sets of outputs, as polytopes and dynamic programs, and tools to check them."""

from structures._lazy import lazy_names

_HOMES = {
    "Structure": "base",
    "Polytope": "polytope",
    "Hypergraph": "hypergraph",
    "Tree": "tree",
    "Grammar": "grammar",
    "Bracketing": "catalog.bracketing",
    "Chain": "catalog.chain",
    "Choice": "catalog.choice",
    "DagPath": "catalog.dag_path",
    "DependencyTree": "catalog.dependency_tree",
    "GrammarTree": "catalog.grammar_tree",
    "Matching": "catalog.matching",
    "PairwiseGraph": "catalog.pairwise_graph",
    "Segmentation": "catalog.segmentation",
    "Subset": "catalog.subset",
    "LinearProgram": "lp",
    "read_lp": "lp",
    "read_polytope": "lp",
    "check": "checking",
    "check_dual": "checking",
    "check_sizes": "checking",
    "check_solution": "checking",
    "FormatError": "errors",
    "InvalidOutput": "errors",
    "TooLarge": "errors",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
