"""One thread's passes up and down its share of a batch."""

from typing import NamedTuple

from semcomp.engine.cpu.panels import Matrix, lay_out
from semcomp.engine.cpu.products import BLOCK_ROWS, Multiplier, add_transposed_product, multiply
from semcomp.engine.cpu.terms import Terms
from semcomp.engine.cpu.tiles import PANEL
from semcomp.native.lanes import Row, call
from semcomp.native.rows import Addresses, Floats, add_row, address, clear_row, copy_row, kernel
from semcomp.structure.trees import Indices

GRADIENT_DEPTH = 128
"""How many nodes' terms of a weight's gradient are summed in registers at a time."""


class Product(NamedTuple):
    """The leaves' product or the parents' second, with an address in each list for each word or parent.

    `matrix` and `kernel` are those of the direction being run. Going down, `targets` become their gradients.
    Where parents take no second product, its `kernel` is 0.
    """

    sources: Addresses
    targets: Addresses
    d_sources: Addresses
    matrix: Matrix
    bias: Row
    kernel: int
    size: int


class Parents(NamedTuple):
    """The parents' product: `terms` and `matrices` are the left and the right child's. All else is as in `Product`."""

    terms: tuple[Terms, Terms]
    matrices: tuple[Matrix, Matrix]
    gates: Addresses
    bias: Row
    kernel: int
    size: int


@kernel
def leaves_up(layer: Product, states: Floats, start: int, stop: int, using: Multiplier) -> None:
    for first in range(start, stop, BLOCK_ROWS):
        last = min(stop, first + BLOCK_ROWS)
        multiply(layer.sources[first:last], layer.matrix, layer.bias, layer.targets[first:last], using)
        for row in range(first, last):
            call(layer.kernel, ((layer.targets[row], address(states[row])), layer.size))


@kernel
def _unshared_terms(terms: Terms, first: int, last: int) -> tuple[int, int]:
    """The bounds of the unshared terms of the parents from `first` to `last`, which are in one part."""
    return terms.ends[first] - (terms.shared[first] == 0), terms.ends[last - 1]


@kernel
def _gates(parents: Parents, first: int, last: int, using: Multiplier) -> None:
    """(bias + left term) + right term, in this order whatever is shared, so that no vector depends on its batch."""
    for side in range(2):
        terms, matrix = parents.terms[side], parents.matrices[side]
        start, stop = _unshared_terms(terms, first, last)
        multiply(terms.sources[start:stop], matrix, 0 if side else parents.bias, terms.targets[start:stop], using)
        for row in range(first, last):
            if terms.shared[row] and side:
                add_row(terms.shared[row], parents.gates[row], matrix.columns)
            elif terms.shared[row]:
                copy_row(terms.shared[row], parents.gates[row], matrix.columns)


@kernel
def trees_up(
    parents: Parents,
    second: Product,
    states: Floats,
    children: Indices,
    levels: Indices,
    part: int,
    zeros: Row,
    using: Multiplier,
) -> None:
    words, size = len(states) - len(children), parents.size
    for side in range(2):
        terms, bias = parents.terms[side], zeros if side else parents.bias
        start, stop = terms.parts[part, 0], terms.parts[part, 1]
        multiply(terms.sources[start:stop], parents.matrices[side], bias, terms.targets[start:stop], using)
    for level in range(len(levels) - 1):
        for first in range(levels[level] - words, levels[level + 1] - words, BLOCK_ROWS):
            last = min(levels[level + 1] - words, first + BLOCK_ROWS)
            _gates(parents, first, last, using)
            for row in range(first, last):
                left, right = address(states[children[row, 0]]), address(states[children[row, 1]])
                call(parents.kernel, ((parents.gates[row], left, right, address(states[words + row])), size))
            if second.kernel:
                multiply(second.sources[first:last], second.matrix, second.bias, second.targets[first:last], using)
                for row in range(first, last):
                    closing = (parents.gates[row], second.targets[row], address(states[words + row]))
                    call(second.kernel, (closing, size))


@kernel
def gather_vectors(states: Floats, slots: Indices, vectors: Floats) -> None:
    for node in range(len(slots)):
        copy_row(address(states[slots[node]]), address(vectors[node]), vectors.shape[1])


@kernel
def seed_gradients(d_vectors: Floats, d_nodes: Floats) -> None:
    size = d_vectors.shape[1]
    for node in range(len(d_nodes)):
        copy_row(address(d_vectors[node]), address(d_nodes[node]), size)
        clear_row(address(d_nodes[node]) + 4 * size, d_nodes.shape[1] - size)


@kernel
def trees_down(
    parents: Parents,
    second: Product,
    states: Floats,
    children: Indices,
    levels: Indices,
    part: int,
    families: Indices,
    d_nodes: Floats,
    using: Multiplier,
) -> None:
    """Gradients are kept by node and not by slot, so threads that share a word never add into the same row.

    families: [parents, 3] the node of each parent's slot, and those of its children
    """
    words, size, width = len(states) - len(children), parents.size, parents.matrices[0].depth
    for terms in parents.terms:
        for term in range(terms.parts[part, 0], terms.parts[part, 1]):
            clear_row(terms.targets[term], width)
    for level in range(len(levels) - 2, -1, -1):
        for first in range(levels[level] - words, levels[level + 1] - words, BLOCK_ROWS):
            last = min(levels[level + 1] - words, first + BLOCK_ROWS)
            if second.kernel:
                for row in range(first, last):
                    closing = (parents.gates[row], second.targets[row], address(states[words + row]))
                    call(second.kernel, ((*closing, address(d_nodes[families[row, 0]])), size))
                multiply(second.targets[first:last], second.matrix, 0, second.d_sources[first:last], using)
            for row in range(first, last):
                left, right = address(states[children[row, 0]]), address(states[children[row, 1]])
                rows = (parents.gates[row], left, right, address(states[words + row]))
                node, left_node, right_node = families[row, 0], families[row, 1], families[row, 2]
                d_rows = (address(d_nodes[node]), address(d_nodes[left_node]), address(d_nodes[right_node]))
                call(parents.kernel, ((*rows, *d_rows), size))
                for terms in parents.terms:
                    if terms.shared[row]:
                        add_row(parents.gates[row], terms.shared[row], width)
            # The side that went last goes first, while its weights are still in the cache.
            for side in (level % 2, 1 - level % 2):
                terms = parents.terms[side]
                start, stop = _unshared_terms(terms, first, last)
                multiply(terms.targets[start:stop], parents.matrices[side], 0, terms.d_sources[start:stop], using)
    for side in range(2):
        terms = parents.terms[side]
        start, stop = terms.parts[part, 0], terms.parts[part, 1]
        multiply(terms.targets[start:stop], parents.matrices[side], 0, terms.d_sources[start:stop], using)


@kernel
def leaves_down(
    layer: Product,
    states: Floats,
    start: int,
    stop: int,
    slots: Indices,
    d_nodes: Floats,
    d_leaves: Floats,
    zeros: Row,
    using: Multiplier,
) -> None:
    """The layer has no `d_sources` if the words need no gradient."""
    for row in range(start, stop):
        clear_row(address(d_leaves[row]), d_leaves.shape[1])
    for node in range(len(slots)):
        if start <= slots[node] < stop:
            add_row(address(d_nodes[node]), address(d_leaves[slots[node]]), d_nodes.shape[1])
    for first in range(start, stop, BLOCK_ROWS):
        last = min(stop, first + BLOCK_ROWS)
        for row in range(first, last):
            call(layer.kernel, ((layer.targets[row], address(states[row]), address(d_leaves[row])), layer.size))
        if len(layer.d_sources):
            multiply(layer.targets[first:last], layer.matrix, zeros, layer.d_sources[first:last], using)


@kernel
def weight_gradients(
    sources: Addresses,
    d_targets: Addresses,
    start: int,
    stop: int,
    d_weight: Addresses,
    width: int,
    d_bias: Row,
    room: int,
    zeros: Row,
    using: Multiplier,
) -> None:
    """Rows `start` to `stop` of the gradients, as one product over all the sources, which are laid out in `room`.

    `d_bias` is 0 if it is not wanted.
    """
    if d_bias:
        clear_row(d_bias + 4 * start, stop - start)
    for row in range(start, start if len(sources) else stop):
        clear_row(d_weight[row], width)
    for first in range(0, len(sources), GRADIENT_DEPTH):
        d_gates = d_targets[first : first + GRADIENT_DEPTH]
        inputs = Matrix(room, len(d_gates), width)
        lay_out(sources[first : first + GRADIENT_DEPTH], inputs, 0, (width + PANEL - 1) // PANEL, using.paired)
        for row in range(len(d_gates) if d_bias else 0):
            add_row(d_gates[row] + 4 * start, d_bias + 4 * start, stop - start)
        for row in range(start, stop, BLOCK_ROWS):
            out = d_weight[row : min(stop, row + BLOCK_ROWS)]
            add_transposed_product(d_gates, row, inputs, 0 if first else zeros, out, using)
