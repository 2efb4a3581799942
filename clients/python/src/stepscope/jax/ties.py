"""NNX lets two layers share a variable, as tied embeddings do. Taken apart as a pytree, they would not."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import jax

Tie = Callable[[Any], Any]


def find(tree: object) -> Tie | None:
    """A function that makes a copy of the tree share what the tree shares."""
    nnx = sys.modules.get("flax.nnx")
    if nnx is None:
        return None

    def is_node(leaf: object) -> bool:
        return isinstance(leaf, (nnx.Pytree, nnx.Variable))

    def nodes_of(tree: object) -> list[Any]:
        return list(filter(is_node, jax.tree.leaves(tree, is_node)))

    graph, state = nnx.split(nodes_of(tree))
    paths = {path for path, _ in nnx.to_flat_state(state)}

    def tie(copy: object) -> Any:
        variables = [pair for pair in nnx.to_flat_state(nnx.state(nodes_of(copy))) if pair[0] in paths]
        tied = iter(nnx.merge(graph, nnx.from_flat_state(variables)))
        return jax.tree.map(lambda leaf: next(tied) if is_node(leaf) else leaf, copy, is_leaf=is_node)

    return tie if paths else None
