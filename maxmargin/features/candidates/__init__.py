"""Global features of whole candidates. Each function takes (input, candidate) and lists strings."""

from collections.abc import Callable
from typing import Any

from maxmargin.features.candidates.tags import tag_features
from maxmargin.features.candidates.texts import text_features
from maxmargin.features.candidates.trees import tree_features

SHIPPED: dict[str, Callable[[Any, Any], list[str]]] = {
    "text": text_features,
    "tree": tree_features,
    "tags": tag_features,
}
