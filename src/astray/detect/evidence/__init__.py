"""The default route detector: each hop is judged by what its stream and its neighbours have seen.

>>> from astray.data.routes import Routes
>>> routes = Routes.from_hops([list("abcd")] * 999 + [list("axyd")])
>>> model = fit(count(routes))
>>> score(model, routes, fitted=True)["score"].arg_max()
999
>>> explain(model, routes[999:], fitted=True).select("unexpected", "missing", "usual").row(0)
(['x', 'y'], ['b', 'c'], 'a b c d')
"""

from astray.detect.evidence.counts import Counts, count, forget, merge
from astray.detect.evidence.model import Model, fit, score
from astray.detect.evidence.reasons import explain
from astray.detect.route_events import Builder

__all__ = ["Builder", "Counts", "Model", "count", "explain", "fit", "forget", "merge", "score", "too_few"]


def too_few(model: Model, tests: int, fdr: float) -> bool:
    """Whether the model has learned from too few routes for one among `tests` to be flagged at this rate."""
    return model.calibration.too_few(tests, fdr)
