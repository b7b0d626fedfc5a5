"""Hero's detectors: the greedy K-point minimum spanning tree, and the leave-one-out kNN graph.

Both score a row by what it adds to a graph's length, so higher is more unusual. A matrix and its `columns`
are as in `mixture`.
"""

import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np

from astray.arrays import Floats, Ints, Keys
from astray.errors import InputError, LimitError
from astray.hypergraph.neighbours import Neighbours
from astray.hypergraph.rows import Rows, column_keys, find

METHODS = ("mst", "knn")
# The time is quadratic in the number of distinct rows.
MAX_ROWS = 250_000


@dataclass(frozen=True, eq=False)
class EntropicGraph:
    """The fitted rows and their scores."""

    columns: Keys
    neighbours: Neighbours
    scores: Floats
    k: int = 0
    reach: Ints | None = None
    """In a kNN graph, each row's Hamming distance to its k-th neighbour."""

    def score(self, matrix: Any, columns: Keys | None = None) -> Floats:
        """The score of each row. One that was fitted gets the score it had there."""
        rows, _, places = Rows.of(matrix, columns, self.columns).collapsed()
        fitted = find(self.neighbours.rows.keys, rows.keys)
        scores = np.append(self.scores, 0.0)[fitted]
        new = np.flatnonzero(fitted == len(self.scores))
        scores[new] = self._added(rows.take(new))
        return scores[places]

    def _added(self, rows: Rows) -> Floats:
        distances, closest = self.neighbours.nearest(rows, max(self.k, 1))
        own = self.neighbours.length(distances).sum(axis=1)
        if self.reach is None:  # A new leaf stays in the tree no longer than the row from which it hangs.
            return np.asarray(np.maximum(own, self.scores[closest]))
        return np.asarray(own - self.neighbours.savings(rows, self.reach))


def fit_graph(
    matrix: Any, columns: Keys | None = None, *, method: str = "mst", k: int = 5, power: float = 1.0
) -> EntropicGraph:
    """The tree or the kNN graph of the rows, with edges weighed by their Euclidean length to `power`.

    >>> import scipy.sparse as sp
    >>> rows = sp.csr_array([[1, 1, 0, 0], [1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]])
    >>> fit_graph(rows, power=2).score(rows).tolist()
    [0.0, 0.0, 1.0, 3.0]
    """
    if method not in METHODS:
        raise InputError(f'There is no method "{method}". Choose from: {", ".join(METHODS)}.')
    if method == "knn" and matrix.shape[0] < k + 2:
        raise InputError(f"{matrix.shape[0]} rows are too few for {k} neighbours, which take {k + 2}.")
    rows, copies, _ = Rows.of(matrix, columns).collapsed()
    if len(rows) > MAX_ROWS:
        raise LimitError(f"{len(rows):,} distinct rows are past the limit of {MAX_ROWS:,}. Fit on a sample.")
    neighbours = Neighbours.of(rows, copies.astype(np.int64), power)
    known = np.sort(column_keys(matrix, columns))
    if method == "mst":
        return EntropicGraph(known, neighbours, _tree_scores(neighbours))
    # The first neighbour is the row itself. Without a row, those that had it take their (k + 1)-th instead.
    distances = neighbours.nearest(rows, k + 2)[0][:, 1:]
    lengths = neighbours.length(distances)
    saved = neighbours.savings(rows, distances[:, k]) - lengths[:, k]
    return EntropicGraph(known, neighbours, lengths[:, :k].sum(axis=1) - saved, k, distances[:, k - 1])


def _tree_scores(neighbours: Neighbours) -> Floats:
    """The tree hangs from the medoid: the row with the least Hamming distance to all the others."""
    matrix, copies = neighbours.rows.matrix(), neighbours.copies
    root = int((matrix @ (copies.sum() - 2 * (matrix.T @ copies))).argmin())
    parents, edges = neighbours.spanning_tree(root)
    return branch_prices(parents, neighbours.length(edges), copies, root)


def branch_prices(parents: Ints, edges: Floats, copies: Ints, root: int) -> Floats:
    """The length per point of the branch with which each node joins a tree grown greedily from the root.

    The nodes up to any price are the shortest subtree from the root with that many points. The cheapest
    branch is merged into its parent's, until it is the root's (Horn's rule).

    >>> branch_prices(np.array([0, 0, 1, 0]), np.array([0, 5.0, 1.0, 4.0]), np.ones(4, int), 0).tolist()
    [0.0, 3.0, 3.0, 4.0]
    """
    above, lengths, points = parents.tolist(), edges.tolist(), copies.tolist()
    heads, prices = list(range(len(above))), [0.0] * len(above)
    queue = [(lengths[node] / points[node], node, points[node]) for node in heads if node != root]
    heapq.heapify(queue)
    merges = []
    while queue:
        price, node, held = heapq.heappop(queue)
        if held != points[node]:
            continue
        head = above[node]
        while heads[head] != head:
            heads[head] = heads[heads[head]]
            head = heads[head]
        heads[node] = head
        merges.append((node, head, price))
        if head != root:
            lengths[head] += lengths[node]
            points[head] += held
            heapq.heappush(queue, (lengths[head] / points[head], head, points[head]))
    for node, head, price in reversed(merges):
        prices[node] = price if head == root else prices[head]
    return np.array(prices)
