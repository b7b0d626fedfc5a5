import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom

from astray import Routes
from astray.hypergraph.constellations import search
from astray.hypergraph.constellations.exact import fisher
from astray.hypergraph.constellations.ranking import rank
from astray.hypergraph.constellations.sets import strongest
from astray.hypergraph.constellations.table import Table, tally


def tangled(seed, rows=600, width=9):
    """Columns that copy, negate and combine earlier ones, with noise."""
    rng = np.random.default_rng(seed)
    dense = rng.random((rows, width)) < rng.uniform(0.05, 0.6, width)
    for column in range(3, width):
        a, b = dense[:, rng.choice(column, 2, replace=False)].T
        source = [a, ~a, a ^ b, a & b, a | b][rng.integers(5)]
        dense[:, column] = np.where(rng.random(rows) < 0.9, source, dense[:, column])
    return dense


def table_of(dense):
    """The table, and its routes written out."""
    rng = np.random.default_rng(0)
    table = Table.of(tally([Routes.from_matrix(dense).paths], rng), rng)
    return table, np.repeat(table.matrix.toarray() > 0, table.counts.astype(int), axis=0)


@given(st.lists(st.integers(0, 300), min_size=4, max_size=4))
def test_fisher_doubles_the_hypergeometric_tail(cells):
    both, first, second, size = cells[3], cells[1] + cells[3], cells[2] + cells[3], sum(cells) + 1
    law = hypergeom(size, first, second)
    tail = law.cdf(both) if both * size < first * second else law.sf(both - 1)
    log_p = fisher(*np.array([[both], [first], [second], [size]], float))[0]
    assert log_p == pytest.approx(math.log(min(1, 2 * tail)), abs=1e-7)


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([3, 40]))
def test_candidates_are_those_of_a_full_enumeration(seed, least):
    table, dense = table_of(tangled(seed))
    lattice, size = search.Lattice(table), len(dense)

    def support(columns):
        return int(dense[:, list(columns)].all(axis=1).sum())

    for order in (2, 3, 4):
        columns, supports, tests = lattice.grow(least, 0.05)
        expected = set()
        for whole in combinations(range(dense.shape[1] - 1, -1, -1), order):
            both, base, last = support(whole), support(whole[:-1]), support(whole[-1:])
            frequent = all(support(part) >= least for part in combinations(whole, order - 1))
            if frequent and hypergeom._logpmf(both, size, base, last) <= math.log(0.05) - tests:
                expected.add(whole)
        assert set(map(tuple, columns.tolist())) == expected
        for whole, row in zip(columns, supports, strict=True):
            assert row.tolist() == [support(whole[s >> np.arange(order) & 1 > 0]) for s in range(1 << order)]


@pytest.mark.parametrize("seed", range(4))
def test_coefficients_are_means_in_the_biased_basis(seed):
    table, dense = table_of(tangled(seed))
    scores = (dense - dense.mean(axis=0)) / dense.std(axis=0)
    found = strongest(table, 100, 0.05, 4)[0]
    assert len(found) > 3 and np.diff([one.strength for one in found]).max() < 1e-11
    for one in found:
        products = scores[:, one.columns].prod(axis=1)
        assert one.coefficient == pytest.approx(products.mean())
        assert one.strength == pytest.approx(abs(products.mean()) / max(1, np.mean(products**2)) ** 0.5)
        assert one.cells[-1] == dense[:, one.columns].all(axis=1).sum()


@pytest.mark.parametrize(("bound", "value"), [("MOST_STEPS", 300), ("MOST_PLACES", 300), ("MOST_SETS", 20)])
def test_each_bound_raises_the_least_support(monkeypatch, bound, value):
    table, dense = table_of(tangled(1))
    monkeypatch.setattr(search, bound, value)
    found, floors = strongest(table, 100, 0.05, 4)
    assert floors[4] > search.LEAST_SUPPORT
    for one in found:
        parts = combinations(one.columns, len(one.columns) - 1)
        assert min(dense[:, part].all(axis=1).sum() for part in parts) >= floors[len(one.columns)]


def test_the_tally_counts_sets_across_batches_and_thins_them_evenly():
    dense, rng = tangled(0, 20_000, 14), np.random.default_rng(0)
    batches = [Routes.from_matrix(part).paths for part in np.array_split(dense, 9)]
    whole = tally(batches, rng)
    columns = whole.routers["label"].cast(int).to_numpy()
    sets = (frozenset(columns[row]) for row in whole.rows.matrix(bool).toarray())
    assert dict(zip(sets, whole.counts, strict=True)) == Counter(
        frozenset(np.flatnonzero(row)) for row in dense
    )
    thin = tally(batches, rng, whole.entries // 3)
    assert whole.rate == 1 and thin.entries <= whole.entries // 3
    assert thin.counts.sum() == pytest.approx(thin.rate * len(dense), rel=0.1)
    shares = thin.counts @ thin.rows.matrix() / thin.counts.sum()
    np.testing.assert_allclose(shares, dense.mean(axis=0)[columns], atol=0.04)


def naive_gains(table, columns):
    """The held-out gain of each column in turn, with a chance for each route and router."""
    dense, training = table.matrix.toarray() > 0, table.counts - table.held
    chances = np.tile((training @ dense + 0.5) / (training.sum() + 1), (len(dense), 1))
    cells, others = np.zeros(len(dense), int), table.members.copy()

    def loss(rows, weights, chance):
        chance = np.clip(chance, 1e-12, 1 - 1e-12)
        return -weights[rows] @ np.log(np.where(dense[rows], chance, 1 - chance))

    def fitted(rows):
        return loss(rows, training, training[rows] @ dense[rows] / max(1, training[rows].sum()))

    for column in columns:
        others[column] -= 1
        before = chances.copy()
        for rows in (cells == cell for cell in np.unique(cells)):
            sides = rows & dense[:, column], rows & ~dense[:, column]
            penalty = math.log(1 + max(training[rows].sum() ** 0.5, dense[rows].any(axis=0).sum()))
            changed = (fitted(rows) - sum(map(fitted, sides)) > penalty) & (others > 0)
            for side in sides:
                new = (training[side] @ dense[side] + before[side]) / (training[side].sum() + 1)
                chances[side] = np.where(changed, new, before[side])
        cells, every = 2 * cells + dense[:, column], slice(None)
        yield (loss(every, table.held, before) - loss(every, table.held, chances)) @ others / table.held.sum()


@pytest.mark.parametrize("seed", range(4))
def test_the_ranking_reports_its_held_out_gains(seed):
    dense = tangled(seed, 2000, 12)
    table, _ = table_of(np.column_stack([dense, dense[:, :2]]))
    picks = rank(table, strongest(table, 100, 0.05, 4)[0], 5)
    gains = naive_gains(table, [column for pick in picks for column in pick.columns])
    assert 3 <= sum(len(pick.columns) for pick in picks) <= 5
    for pick in picks:
        assert pick.gain == pytest.approx(sum(next(gains) for _ in pick.columns))
