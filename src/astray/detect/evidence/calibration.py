"""From scores to p-values: ranks among the history's own scores, and a fitted tail where ranks run out."""

from dataclasses import dataclass

import numpy as np

from astray.arrays import Floats, Mask

# With fewer routes than this no tail is fitted, and p-values are ranks alone.
FEWEST_ROUTES = 100
# The bulk is this share of the routes, and all that score less than SLIGHT.
BULK, SLIGHT = 0.7, 1.0
# However quiet the history, no tail is lighter than LEAST_SHARE·exp(−excess/LEAST_SCALE).
LEAST_SHARE, LEAST_SCALE = 0.05, 1.5
# An input's own tail is fitted to the scores this close above the bulk, or further if the bulk is wide.
BAND = 6.0
# A baseline's tail is fitted to this many of its highest-scoring paths.
HIGHEST = 40
# Among them the tail smooths the ranks, but by no more than this factor.
SMOOTHING = 3
# The routes on paths seen once, for each route on a path seen twice, and on one seen a few times more.
PER_TWICE, PER_OFTEN = 2.0, 0.5
# So many of the routes foretold are dropped, lest a stray variant or two hide a lone anomaly.
STRAY = 1.5
# The rarest paths are the strangest, so their share falls no faster than this power of the score.
POWER = 7


@dataclass(frozen=True)
class Tail:
    """An exponential tail: `share` of normal routes score over `start`, by `scale` on average."""

    start: float
    share: float
    scale: float
    paths: float = np.inf
    """How many scores gave the scale. The fewer, the heavier the tail that allows for its error."""

    def chances(self, scores: Floats) -> Floats:
        """The chance that a normal route scores as much, for scores past the start."""
        excess = np.maximum(scores - self.start, 0) / max(self.scale, LEAST_SCALE)
        decay = excess if self.paths == np.inf else self.paths * np.log1p(excess / self.paths)
        return np.asarray(self.share * np.exp(-decay))


@dataclass(frozen=True)
class Variants:
    """Rare paths that recur: the score of each had it been seen once, its routes, and if it came twice."""

    scores: Floats
    routes: Floats
    twice: Mask


NO_VARIANTS = Variants(np.zeros(0), np.zeros(0), np.zeros(0, np.bool_))


@dataclass(frozen=True)
class Steps:
    """The share of routes that score as much as each of some ascending scores, then 0."""

    scores: Floats
    shares: Floats

    def chances(self, scores: Floats) -> Floats:
        """The share of routes that score as much, falling from each step no faster than a power."""
        passed = np.searchsorted(self.scores, scores)
        reaches = np.append(0, np.maximum.accumulate(self.scores * self.shares[:-1] ** (1 / POWER)))
        return np.asarray(
            np.maximum(self.shares[passed], (reaches[passed] / np.maximum(scores, SLIGHT)) ** POWER)
        )


@dataclass(frozen=True)
class Calibration:
    """The history's left-out scores, ascending, and the share of its routes that score as much as each."""

    scores: Floats
    ranks: Floats
    """One longer than `scores`: the last is for a score above them all."""
    routes: float
    lightest: Tail
    own: Tail
    """For the history's own routes, among which there may be anomalies."""
    baseline: Tail
    """For other routes, to which the whole history is a normal baseline."""
    once: Steps
    """For the history's own routes: the normal ones on rare paths, which reach farther than `own`."""

    def p_values(self, scores: Floats, *, fitted: bool) -> Floats:
        """The chance that a normal route scores as much as each. It never rises with the score."""
        # Scores within 1% count as ties, as leaving a route out moves them a little.
        ranks = self.ranks[np.searchsorted(self.scores, scores * 0.99)]
        if self.routes < FEWEST_ROUTES:
            return ranks
        tail = self.own if fitted else self.baseline
        beyond = np.maximum(tail.chances(scores), self.lightest.chances(scores))
        if fitted:
            beyond = np.maximum(beyond, self.once.chances(scores))
        else:
            beyond = np.maximum(beyond, (ranks - self.ranks[-1]) / SMOOTHING)
        return np.where(scores > max(tail.start, self.lightest.start), np.minimum(ranks, beyond), ranks)

    def too_few(self, tests: int, fdr: float) -> bool:
        """Whether one route among `tests` could not be flagged at this rate, whatever its score."""
        return self.routes < FEWEST_ROUTES and bool(self.ranks[-1] * max(tests, 1) > fdr)


def calibrate(
    scores: Floats,
    routes: Floats,
    stands_for: float = 1.0,
    total: float | None = None,
    calm: float = 1.0,
    variants: Variants = NO_VARIANTS,
) -> Calibration:
    """The calibration on the left-out scores of distinct paths, each taken by so many `routes`.

    If they are a sample, each `stands_for` that many paths, of a history of `total` routes.
    The less `calm` the network, from 1 down, the farther its ordinary changes reach, and the wider the band.

    >>> known = calibrate(np.arange(9.0), np.ones(9))
    >>> known.p_values(np.array([0.0, 8.0, 50.0]), fitted=False).tolist()
    [1.0, 0.2, 0.1]
    """
    order = np.lexsort((routes, scores))
    scores, total = scores[order], float(routes.sum()) if total is None else total
    shares = routes[order] * stands_for / (total + stands_for)
    ranks = np.minimum(_from_each(shares) + stands_for / (total + stands_for), 1)
    ranks[0] = 1
    middle, start = (float(scores[ranks[:-1] >= share].max(initial=SLIGHT)) for share in (0.5, 1 - BULK))
    lightest = Tail(start, LEAST_SHARE, LEAST_SCALE)
    own = _tail_of_band(scores - start, shares, start, max(BAND / calm, 4 * (start - middle)))
    once = _seen_once(variants, scores, ranks, stands_for / (total + stands_for))
    return Calibration(scores, ranks, total, lightest, own, _tail_of_highest(scores, ranks), once)


def _seen_once(variants: Variants, scores: Floats, ranks: Floats, route: float) -> Steps:
    """The normal routes on paths that were seen just once, as foretold by the rare paths that recur.

    Anomalies may come twice by chance, and a load balancer's rarest router may seldom come under three times.
    So the paths seen twice and those seen more often each give an estimate, and the smaller stands.
    """
    order = np.lexsort((variants.twice, variants.routes, variants.scores))
    as_new, routes, twice = (column[order] for column in vars(variants).values())
    shares = route * np.minimum(
        PER_TWICE * _from_each(routes * twice), PER_OFTEN * _from_each(routes * ~twice)
    )
    # No range of scores holds more of them than it holds routes.
    excess = shares - np.append(ranks[np.searchsorted(scores, as_new)] - route, 0)
    shares -= np.maximum.accumulate(excess[::-1])[::-1]
    return Steps(as_new, np.maximum(shares - STRAY * route, 0))


def _from_each(values: Floats) -> Floats:
    """The sum from each place to the end, then 0."""
    return np.append(np.cumsum(values[::-1])[::-1], 0)


def _tail_of_band(excess: Floats, shares: Floats, start: float, width: float) -> Tail:
    """The likeliest exponential for the scores just above the bulk, with a scale of at most the band's width.

    Scores past the band never enter the fit, however many routes have them.
    """
    inside = (excess > 0) & (excess <= width)
    share = float(shares[inside].sum())
    mean = float(shares[inside] @ excess[inside]) / share if share else 0.0
    scales = np.linspace(LEAST_SCALE, width, 64)
    scale = float(np.interp(mean, scales - width / np.expm1(width / scales), scales))
    return Tail(start, share / -float(np.expm1(-width / scale)), scale)


def _tail_of_highest(scores: Floats, ranks: Floats) -> Tail:
    """Each path counts once towards the scale, as its repeats say nothing more of how far scores reach."""
    start = float(scores[-HIGHEST - 1 :][:1].sum())
    first = int(np.searchsorted(scores, start, "right"))
    excess = scores[first:] - start
    return Tail(start, float(ranks[first]), float(excess.sum() / max(len(excess), 1)), HIGHEST)
