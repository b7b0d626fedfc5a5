import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from astray.data.graph import Graph
from astray.data.keys import join_keys
from astray.detect.key_table import KeyTable
from astray.detect.topology.history import MEMORY, LinkHistory, NodeHistory
from astray.detect.topology.odds import SHAPE, Yardstick, count_surprise, poisson_surprise
from astray.detect.topology.steps import GraphSeries
from astray.simulate.series import hourly

MATRIX = st.lists(st.sampled_from([0, 0, 1, 3]), min_size=16, max_size=16).map(
    lambda cells: np.reshape(cells, (4, 4))
)


def graph_of(matrix, directed=False):
    rows, columns = np.nonzero(matrix)
    return Graph.from_edges(rows, columns, matrix[rows, columns], directed=directed)


def differences(matrices, directed=False):
    series = GraphSeries("degree")
    return [series.advance(hourly(0, graph_of(matrix, directed))).difference for matrix in matrices][1:]


def cells(difference):
    names = np.array(difference.names(np.arange(len(difference.nodes))), int)
    return names, tuple(names[difference.ends])


@given(MATRIX, MATRIX, st.booleans())
def test_a_difference_is_that_of_the_dense_matrices(first, second, directed):
    (difference,) = differences([first, second], directed)
    dense = np.array([(m if directed else m + m.T) * (1 - np.eye(4)) for m in (first, second)])
    names, (rows, columns) = cells(difference)
    assert len(set(difference.links)) == (dense[0] != dense[1]).sum() // (1 if directed else 2)
    assert (difference.weights == dense[:, rows, columns]).all()
    assert (difference.degrees == (dense.sum(1) + directed * dense.sum(2))[:, names]).all()


@settings(max_examples=12)
@given(st.lists(MATRIX, min_size=2, max_size=6), st.lists(st.integers(1, 20), min_size=6, max_size=6))
def test_lazy_histories_equal_those_updated_at_every_step(matrices, repeats):
    matrices = [
        np.triu(matrix, 1) for matrix, count in zip(matrices, repeats, strict=False) for _ in range(count)
    ]
    levels = [np.log2(1 + matrix + matrix.T) for matrix in matrices]
    volumes = [np.log2(1 + (matrix + matrix.T).sum(0)) for matrix in matrices]
    links, nodes, usual = LinkHistory(), NodeHistory(), levels[0]
    for step, difference in enumerate(differences(matrices), 1):
        usual = usual + (levels[step - 1] - usual) / MEMORY
        if len(difference.links):
            names, changed = cells(difference)
            moves = links.observe(difference, step, 1.0, np.ones(len(difference.links)))
            departure = np.maximum((levels[step] - usual) ** 2 - (levels[step - 1] - usual) ** 2, 0)
            assert moves.departure == pytest.approx(departure[changed], abs=1e-4)
            rows = nodes.visit(difference, step, 1.0)
            assert nodes.table["volume"][rows] == pytest.approx(np.mean(volumes[:step], 0)[names], abs=1e-4)
            nodes.leave(rows, difference, 1.0, True)


@given(st.lists(st.lists(st.integers(0, 60), max_size=50), max_size=6))
def test_a_key_table_equals_a_dictionary(batches):
    table, naive = KeyTable.of(count="i8"), {}
    for batch in batches:
        numbers = np.array(batch, np.uint64)
        rows = table.rows(
            join_keys(numbers, numbers), lambda new, batch=batch: [str(batch[at]) for at in new]
        )
        np.add.at(table["count"], rows, 1)
        table.keep(table["count"] != 2)
        for number in batch:
            naive[str(number)] = naive.get(str(number), 0) + 1
        naive = {name: count for name, count in naive.items() if count != 2}
        assert list(zip(table.texts, table["count"], strict=True)) == list(naive.items())


@given(st.integers(1, 200), st.floats(0.01, 100))
def test_surprises_never_overstate_the_exact_tails(count, mean):
    assert poisson_surprise(count, mean) <= -stats.poisson.logsf(count - 1, mean) + 1e-9
    exact = -stats.nbinom.logsf(count - 1, SHAPE, SHAPE / (SHAPE + mean))
    assert count_surprise(np.array(count), np.array(mean)) <= exact + 1e-9


def test_a_yardstick_is_calibrated_and_shrugs_off_outliers():
    values = np.random.default_rng(0).exponential(size=1000)
    clean, dirty = Yardstick(1, 0.1), Yardstick(1, 0.1)
    for at, value in enumerate(values):
        clean.add(value)
        dirty.add(1000 if at % 50 == 0 else value)
    assert clean.surprise(6, 0, False) == pytest.approx(6, rel=0.25)
    assert dirty.surprise(6, 0, False) == pytest.approx(clean.surprise(6, 0, False), rel=0.15)
