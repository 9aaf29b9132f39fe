"""Where the modules of earlier releases are now, so that their imports and pickles keep working.

An old path gives the very module of the new one. Nothing else in the code knows the old paths.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MODULES = {
    "maxmargin._collector": "structures._support.collector",
    "maxmargin._demo": "maxmargin.cli._tour",
    "maxmargin._params": "maxmargin._support.params",
    "maxmargin._threads": "maxmargin._support.threads",
    "maxmargin.cli._check_folder": "maxmargin.cli.marking._folder",
    "maxmargin.cli._check_job": "maxmargin.cli.marking._job",
    "maxmargin.cli.check": "maxmargin.cli.marking.check",
    "maxmargin.distributed._cluster": "maxmargin.distributed.cluster",
    "maxmargin.distributed._local": "maxmargin.distributed.local",
    "maxmargin.inspection._naming": "maxmargin.inspection.naming",
    "maxmargin.inspection._text": "maxmargin.inspection.text",
    "maxmargin.inspection._training": "maxmargin.inspection.training",
    "maxmargin.inspection.page": "maxmargin.inspection.web.page",
    "maxmargin.inspection.plots.heat_map": "maxmargin.inspection.plots.examples",
    "maxmargin.io._codec": "maxmargin.io.models._codec",
    "maxmargin.io._brackets": "maxmargin.io.brackets",
    "maxmargin.io._columns": "maxmargin.io.rows.columns",
    "maxmargin.io._labels": "maxmargin.io.rows.labels",
    "maxmargin.io._lookalikes": "maxmargin.io.checks",
    "maxmargin.io._reading": "maxmargin.io.reading",
    "maxmargin.io.alignments": "maxmargin.io.sentences.alignments",
    "maxmargin.io.arff": "maxmargin.io.rows.arff",
    "maxmargin.io.candidates": "maxmargin.io.rows.candidates",
    "maxmargin.io.conll": "maxmargin.io.sentences.conll",
    "maxmargin.io.conllu": "maxmargin.io.sentences.conllu",
    "maxmargin.io.crfsuite": "maxmargin.io.sentences.crfsuite",
    "maxmargin.io.kelp": "maxmargin.io.rows.kelp",
    "maxmargin.io.ocr": "maxmargin.io.sentences.ocr",
    "maxmargin.io.penn": "maxmargin.io.sentences.penn",
    "maxmargin.io.svmlight": "maxmargin.io.rows.svmlight",
    "maxmargin.io.tables": "maxmargin.io.rows.tables",
    "maxmargin.io._layouts": "maxmargin.io.layouts",
    "maxmargin.io.model_file": "maxmargin.io.models.model_file",
    "maxmargin.io.user_code": "maxmargin.io.models.user_code",
    "maxmargin.kernels._blas": "maxmargin.kernels.blas",
    "maxmargin.kernels._cache": "maxmargin.spaces.row_cache",
    "maxmargin.kernels._product_loops": "maxmargin.kernels.product_loops",
    "maxmargin.kernels._sites": "maxmargin.kernels.sites",
    "maxmargin.kernels.expansion": "maxmargin.spaces.expansion",
    "maxmargin.learners._exactness": "maxmargin.training._exactness",
    "maxmargin.learners._kernel_fit": "maxmargin.spaces.kernel_spaces",
    "maxmargin.learners._monitor": "maxmargin.smo.monitor",
    "maxmargin.learners._progress": "maxmargin.smo.monitor",
    "maxmargin.metrics._common": "maxmargin.metrics.common",
    "maxmargin.metrics._spans": "maxmargin.metrics.spans",
    "maxmargin.metrics._trees": "maxmargin.metrics.trees",
    "maxmargin.problem._dense_loops": "maxmargin.problem.dense_loops",
    "maxmargin.problem._loops": "maxmargin.problem.loops",
    "maxmargin.problem._oracle_loops": "maxmargin.problem.oracle_loops",
    "maxmargin.problem._vectors": "maxmargin.problem.vectors",
    "maxmargin.smo._loops": "maxmargin.smo.loops",
    "maxmargin.smo.chunks": "maxmargin.spaces.chunks",
    "maxmargin.smo.influence": "maxmargin.spaces.influence",
    "maxmargin.smo.kernel": "maxmargin.spaces.gram",
    "maxmargin.smo.rounding": "maxmargin.spaces.rounding",
    "maxmargin.solution": "maxmargin.problem.solution",
    "maxmargin.tasks._arrays": "maxmargin.features.arrays",
    "maxmargin.tasks._bins": "maxmargin.tasks.ranking._bins",
    "maxmargin.tasks._columns": "maxmargin.tasks.ranking.columns",
    "maxmargin.tasks._dependency": "maxmargin.tasks.dependencies",
    "maxmargin.tasks._dependency._feature_loops": "maxmargin.tasks.dependencies._feature_loops",
    "maxmargin.tasks._dependency._pruner_loops": "maxmargin.tasks.dependencies._pruner_loops",
    "maxmargin.tasks._dependency.atoms": "maxmargin.tasks.dependencies.atoms",
    "maxmargin.tasks._dependency.features": "maxmargin.tasks.dependencies.features",
    "maxmargin.tasks._dependency.pruner": "maxmargin.tasks.dependencies.pruner",
    "maxmargin.tasks._dependency.sentences": "maxmargin.tasks.dependencies.sentences",
    "maxmargin.tasks._dependency.templates": "maxmargin.tasks.dependencies.templates",
    "maxmargin.tasks._lists": "maxmargin.tasks.ranking.lists",
    "maxmargin.tasks._reranking_loops": "maxmargin.tasks.ranking._loops",
    "maxmargin.tasks._schemes": "maxmargin.tasks.sequences._schemes",
    "maxmargin.tasks._shortlist": "maxmargin.tasks.ranking._shortlist",
    "maxmargin.tasks._sites": "maxmargin.features.sites",
    "maxmargin.tasks._span_feature_loops": "maxmargin.tasks.phrases._span_feature_loops",
    "maxmargin.tasks._span_features": "maxmargin.tasks.phrases._span_features",
    "maxmargin.tasks._token_labels": "maxmargin.tasks.token_labels",
    "maxmargin.tasks._tokens": "maxmargin.features.tokens",
    "maxmargin.tasks.alignment": "maxmargin.tasks.sequences.alignment",
    "maxmargin.tasks.constituency": "maxmargin.tasks.phrases.constituency",
    "maxmargin.tasks.dependency": "maxmargin.tasks.dependencies.parsing",
    "maxmargin.tasks.graph_labeling": "maxmargin.tasks.classification.graph_labeling",
    "maxmargin.tasks.multiclass": "maxmargin.tasks.classification.multiclass",
    "maxmargin.tasks.multilabel": "maxmargin.tasks.classification.multilabel",
    "maxmargin.tasks.reranking": "maxmargin.tasks.ranking.reranking",
    "maxmargin.tasks.segmenting": "maxmargin.tasks.sequences.segmenting",
    "maxmargin.tasks.tagging": "maxmargin.tasks.sequences.tagging",
    "structures._arguments": "structures._support.arguments",
    "structures._derived": "structures.core.derived",
    "structures._dominant": "structures.oracles.dominant",
    "structures._grammar_symbols": "structures.trees.grammar_symbols",
    "structures._hypergraph_forest": "structures.oracles.hypergraphs.forest",
    "structures._hypergraph_loops": "structures.oracles.hypergraphs.loops",
    "structures._hypergraph_ranking": "structures.oracles.hypergraphs.ranking",
    "structures._jit": "structures._support.jit",
    "structures._lazy": "structures._support.lazy",
    "structures._names": "structures._support.names",
    "structures._rows": "structures.lp.rows",
    "structures._saving": "structures._support.saving",
    "structures._treebank": "structures.trees.treebank",
    "structures.base": "structures.core.structure",
    "structures.catalog._bracketing_loops": "structures.catalog.phrases._bracketing_loops",
    "structures.catalog._chain_loops": "structures.catalog.sequences._chain_loops",
    "structures.catalog._chain_polytope": "structures.catalog.sequences._chain_polytope",
    "structures.catalog._dependency_arcs": "structures.catalog.dependency.arcs",
    "structures.catalog._dependency_loops": "structures.catalog.dependency.loops",
    "structures.catalog._dependency_polytopes": "structures.catalog.dependency._polytopes",
    "structures.catalog._dependency_sum_loops": "structures.catalog.dependency._sum_loops",
    "structures.catalog._elimination": "structures.oracles.graphs.elimination",
    "structures.catalog._grammar_chart": "structures.catalog.phrases._grammar_chart",
    "structures.catalog._grammar_decoder": "structures.catalog.phrases.grammar_decoder",
    "structures.catalog._grammar_loops": "structures.catalog.phrases._grammar_loops",
    "structures.catalog._graph_loops": "structures.oracles.graphs.loops",
    "structures.catalog._max_plus": "structures.catalog.sequences._max_plus",
    "structures.catalog._segmentation_loops": "structures.catalog.sequences._segmentation_loops",
    "structures.catalog._selection_loops": "structures.catalog.selection._loops",
    "structures.catalog._span_decoder": "structures.catalog.phrases.span_decoder",
    "structures.catalog._span_loops": "structures.catalog.phrases._span_loops",
    "structures.catalog._split_loops": "structures.catalog.split_loops",
    "structures.catalog.bracketing": "structures.catalog.phrases.bracketing",
    "structures.catalog.chain": "structures.catalog.sequences.chain",
    "structures.catalog.choice": "structures.catalog.selection.choice",
    "structures.catalog.dag_path": "structures.catalog.graphs.dag_path",
    "structures.catalog.dependency_tree": "structures.catalog.dependency.dependency_tree",
    "structures.catalog.grammar_tree": "structures.catalog.phrases.grammar_tree",
    "structures.catalog.matching": "structures.catalog.selection.matching",
    "structures.catalog.pairwise_graph": "structures.catalog.graphs.pairwise_graph",
    "structures.catalog.segmentation": "structures.catalog.sequences.segmentation",
    "structures.catalog.subset": "structures.catalog.selection.subset",
    "structures.checking._flows": "structures.lp.exact.flows",
    "structures.checking._forms": "structures.checking.duals._forms",
    "structures.checking._isomorphism": "structures.checking.isomorphism",
    "structures.checking._matching": "structures.checking.naming.matching",
    "structures.checking._slips": "structures.checking.duals._slips",
    "structures.checking._sources": "structures.checking.sources",
    "structures.checking._subject": "structures.checking.subject",
    "structures.checking._unimodular": "structures.lp.exact.unimodular",
    "structures.checking.dual": "structures.checking.duals.dual",
    "structures.checking.solution": "structures.checking.duals.solution",
    "structures.constrained": "structures.core.constrained",
    "structures.decoder": "structures.core.decoder",
    "structures.grammar": "structures.trees.grammar",
    "structures.hypergraph": "structures.core.hypergraph",
    "structures.loop": "structures.oracles.loop",
    "structures.lp._arguments": "structures.lp.arguments",
    "structures.lp._budget": "structures._support.budget",
    "structures.lp._certified": "structures.lp.exact.certified",
    "structures.lp._converting": "structures.core.converting",
    "structures.lp._draft": "structures.files.draft",
    "structures.lp._exact": "structures.lp.exact.system",
    "structures.lp._lp_tokens": "structures.files.algebra.tokens",
    "structures.lp._numbers": "structures.lp.numbers",
    "structures.lp._read_ine": "structures.files._read_ine",
    "structures.lp._read_lp": "structures.files._read_lp",
    "structures.lp._read_mps": "structures.files._read_mps",
    "structures.lp._read_python": "structures.files.scripts",
    "structures.lp._read_table": "structures.files._read_table",
    "structures.lp._simplex_loops": "structures.oracles.general._simplex_loops",
    "structures.lp._solving": "structures.lp.solving",
    "structures.lp._tableau": "structures.lp.exact.tableau",
    "structures.lp._vertices": "structures.lp.exact.vertices",
    "structures.lp.reading": "structures.files.reading",
    "structures.lp.simplex": "structures.oracles.general.simplex",
    "structures.polytope": "structures.core.polytope",
    "structures.polytope_cvxpy": "structures.core.polytope_cvxpy",
    "structures.polytope_solving": "structures.core.polytope_solving",
    "structures.tree": "structures.trees.tree",
}
# Names that a package offered, and the module that now has them.
NAMES = {
    "structures.lp.read_lp": "structures.files.reading",
    "structures.lp.read_polytope": "structures.files.reading",
}
# Classes that pickles and model files name, and the class that each has become.
CLASSES = {"TokenReader": "maxmargin.features.sites.SiteReader"}


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MODULES[module.__name__])


def forward_old_paths() -> None:
    """Makes every old path importable. It goes first, lest a moved package be searched anew."""
    sys.meta_path.insert(0, _Forwarder())


def moved(package: str, name: str) -> Any:
    """What `package.name` was in an earlier release. Raises `AttributeError` if it was nothing."""
    path = f"{package}.{name}"
    if path in NAMES:
        return getattr(import_module(NAMES[path]), name)
    if name in CLASSES:
        return moved_class(name)
    if path in MODULES:
        return import_module(MODULES[path])
    raise AttributeError(f"module {package!r} has no attribute {name!r}")


def moved_class(name: str) -> Any:
    """Today's class for one of `CLASSES`."""
    module, _, name = CLASSES[name].rpartition(".")
    return getattr(import_module(module), name)


def moved_names(package: str) -> list[str]:
    """The names that `from package import *` gave in an earlier release, and that have moved."""
    return [name for home, _, name in (path.rpartition(".") for path in NAMES) if home == package]
