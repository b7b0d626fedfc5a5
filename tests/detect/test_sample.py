from polars.testing import assert_frame_equal

from astray.detect import sample
from astray.simulate.campaigns import Campaign


def test_the_sample_and_its_counts_do_not_depend_on_the_batches():
    routes = Campaign(sources=3, targets=2, rounds=150).routes()
    whole = sample.draw(routes, 50)
    parts = [sample.draw(routes[at : at + 200], 50) for at in range(0, len(routes), 200)]
    assert_frame_equal(sample.merge(parts[::-1], 50).rows, whole.rows)
    assert whole.rows["count"].to_list() == [
        (sample.path_keys(routes) == key).sum() for key in whole.rows["key"]
    ]
    assert len(whole.routes) == 50
    assert len(sample.forget(whole, 0.06).rows) == (whole.rows["count"] > 1).sum()
