import numpy as np
import pytest

from astray.data.align import align
from astray.simulate.series import collapsed, rewired, steady_series, traffic_series


def changed_links(first, second):
    a, b = align(first.graph, second.graph)
    return (a.to_scipy() != b.to_scipy()).nnz // 2


def test_churn_and_growth_are_as_asked():
    series = steady_series(11, churn=0.05)
    assert np.mean([changed_links(*series[at : at + 2]) for at in range(10)]) == pytest.approx(150, rel=0.2)
    grown = steady_series(11, growth=0.07)
    assert grown[10].graph.edges == pytest.approx(2 * grown[0].graph.edges, rel=0.1)


def test_traffic_follows_the_day():
    weights = [snapshot.graph.weights.sum() for snapshot in traffic_series(13, rhythm=0.5)]
    assert weights[12] == pytest.approx(3 * weights[0], rel=0.2)


def test_rewiring_keeps_every_degree():
    series = steady_series(3)
    changed = rewired(series, 1, 60)[1]
    before, after = align(series[1].graph, changed.graph)
    assert (before.degrees == after.degrees).all()
    assert changed_links(series[1], changed) == 120


def test_a_collapse_lasts_as_long_as_asked():
    series = steady_series(5)
    shares = [
        a.graph.nodes / b.graph.nodes for a, b in zip(collapsed(series, 1, 0.3, 2), series, strict=True)
    ]
    assert shares == pytest.approx([1, 0.7, 0.7, 1, 1], abs=0.1)
