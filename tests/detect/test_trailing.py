import numpy as np
import polars as pl

from astray.detect import fdr
from astray.detect.trailing import TRAILING, Trailing


def test_each_route_is_judged_as_the_last_of_a_batch_of_the_window():
    random = np.random.default_rng(0)
    p_values = random.random(25_000)
    odd = random.choice(len(p_values), 200, replace=False)
    p_values[odd] = 10 ** random.uniform(-7, -3, 200)
    scores, trailing = pl.DataFrame({"p_value": p_values}), Trailing()
    judged = pl.concat(trailing.judge(scores[at : at + 777], 0.05) for at in range(0, len(scores), 777))
    padded = pl.concat([pl.DataFrame({"p_value": np.ones(TRAILING)}), scores])
    for row in map(int, odd):
        naive = fdr.judge(scores[row], fdr.tally(padded[row + 1 : row + 1 + TRAILING]), 0.05)
        assert judged["flagged"][row] == naive["flagged"][0]
    assert 50 < judged["flagged"].sum() < 200
