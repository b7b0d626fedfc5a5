"""Evidence for sets, and for routes with no target: the company that each router keeps.

With no stream to say what kind of path this is, a Bernoulli mixture says so; and each member is a context for
the members that it is seen with.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from astray.arrays import Array, Floats, Ints, Keys
from astray.detect.evidence.contexts import Contexts, look_up, tabulate
from astray.detect.evidence.tokens import bounds
from astray.detect.evidence.walks import Walks
from astray.detect.sample import smallest
from astray.hypergraph.mixture import MAX_CELLS, entry_shares, fit_mixture, score_rows
from astray.hypergraph.model import Mixture

# The mixture is fitted to this many paths at most, with a component for every few of them.
MIXTURE_PATHS, MOST_COMPONENTS, PATHS_PER_COMPONENT = 20_000, 128, 20
# A member is paired with this many others at most, and with fewer where the history would pass MOST_PAIRS.
MOST_PARTNERS, MOST_PAIRS = 16, 16_000_000
# The weight of the mixture beside the pairs; and of both for a route, which has its links too.
MIXTURE, FOR_ROUTES = 0.5, 0.2


@dataclass(frozen=True)
class Company:
    """The mixture, whose columns are the routers' numbers, and the table of pairs."""

    mixture: Mixture
    partners: int
    pairs: Contexts


def learn_company(history: Walks, keys: Keys, routes: Floats, blocks: Keys) -> Company | None:
    """The evidence in the paths that have no target, if there are any."""
    rows = np.flatnonzero(~history.aimed)
    if not len(rows):
        return None
    walks = history if len(rows) == len(history) else history.take(rows)
    chosen = smallest(keys[rows], MIXTURE_PATHS)
    matrix, columns, _ = _incidence(walks.take(chosen))
    components = min(MOST_COMPONENTS, len(chosen) // PATHS_PER_COMPONENT, MAX_CELLS // 8 // len(columns))
    mixture, _ = fit_mixture(
        matrix, routes[rows[chosen]], columns, components=max(1, components), max_iter=10
    )
    partners = min(MOST_PARTNERS, MOST_PAIRS // len(walks.nodes))
    members, others, indptr = _pairs(walks, partners)
    pairs = tabulate(indptr[walks.indptr], members, others, routes[rows], blocks[rows])
    return Company(mixture, partners, pairs)


def strange_company(company: Company | None, walks: Walks, *, fitted: bool, rare: float = 1.0) -> Array:
    """The nats of each entry; 0 in a walk that has a target."""
    nats = np.zeros(len(walks.nodes), np.float32)
    if company and not walks.aimed.all():
        asked = walks.take(np.flatnonzero(~walks.aimed))
        found = MIXTURE * _improbability(company.mixture, asked, fitted)
        found += _strange_partners(company, asked, fitted, rare)
        nats[walks.each(~walks.aimed)] = found * asked.each(np.where(asked.ordered, FOR_ROUTES, 1))
    return nats


def _improbability(mixture: Mixture, walks: Walks, fitted: bool) -> Floats:
    """Each walk's −ln f, shared among its entries as their −ln θ are in its likeliest component."""
    matrix, columns, places = _incidence(walks)
    scores = score_rows(mixture, matrix, columns, leave_out=fitted)
    shares = entry_shares(mixture, matrix, scores.component, columns, leave_out=fitted)[places].clip(1e-9)
    return np.asarray(shares * walks.each(np.maximum(-scores.log_density, 0) / walks.sums(shares)))


def _strange_partners(company: Company, walks: Walks, fitted: bool, rare: float) -> Floats:
    """The mean surprise of each member's partners at being seen with it."""
    members, others, indptr = _pairs(walks, company.partners)
    found = look_up(company.pairs, indptr, members, others, fitted=fitted, rare=rare)
    sizes = np.diff(indptr)
    means = np.empty(len(sizes))
    entries = np.repeat(np.arange(len(sizes)), sizes)
    means[_by_number(walks)] = np.bincount(entries, found.for_item, len(sizes)) / np.maximum(sizes, 1)
    return means


def _incidence(walks: Walks) -> tuple[scipy.sparse.csr_array[np.float64], Keys, Ints]:
    """The 0/1 matrix, its columns' keys, and each entry's place in it. Unknown routers share columns."""
    columns, column = np.unique(walks.nodes, return_inverse=True)
    cells, places = np.unique(walks.each(np.arange(len(walks))) * len(columns) + column, return_inverse=True)
    indptr = np.searchsorted(cells, np.arange(len(walks) + 1) * len(columns))
    matrix = scipy.sparse.csr_array(
        (np.ones(len(cells)), cells % len(columns), indptr), (len(walks), len(columns))
    )
    return matrix, (columns + 1).astype(np.uint64), places


def _by_number(walks: Walks) -> Ints:
    """The entries of each walk in order of number, which is an order of hashes."""
    return np.argsort((walks.each(np.arange(len(walks))) << 32) + walks.nodes, kind="stable")


def _pairs(walks: Walks, partners: int) -> tuple[Ints, Ints, Ints]:
    """Each member with its nearest `partners` on a ring in order of number, and the `indptr` by member."""
    nodes, lengths = walks.nodes[_by_number(walks)], walks.each(np.diff(walks.indptr).astype(np.int32))
    starts, sizes = walks.each(walks.indptr[:-1]), np.minimum(lengths - 1, partners)
    indptr = bounds(sizes)
    others = np.empty(indptr[-1], np.int32)
    for partner in range(int(sizes.max())):
        at = np.flatnonzero(sizes > partner)
        away = (partner // 2 + 1) * (-1) ** partner
        others[indptr[at] + partner] = nodes[starts[at] + (at - starts[at] + away) % lengths[at]]
    return np.repeat(nodes, sizes), others, indptr
