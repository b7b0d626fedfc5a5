"""Anomalies of known kinds, planted in any routes."""

from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv4Address

import numpy as np
import polars as pl

from astray.data.hops import SILENT, split_hops
from astray.data.routes import Routes
from astray.errors import InputError

_STRANGERS = IPv4Address("198.19.0.0")
_SHORTEST = 4
_ATTEMPTS = 50


@dataclass(frozen=True)
class Injected:
    """The routes with anomalies in them. `truth` has the `row`, `kind` and planted `culprits` of each."""

    routes: Routes
    truth: pl.DataFrame

    @property
    def labels(self) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
        """Whether each route is an anomaly."""
        return np.isin(np.arange(len(self.routes)), self.truth["row"].to_numpy())


@dataclass(frozen=True)
class _Material:
    """What an anomaly is made from: the campaign's own routes and routers."""

    frame: pl.DataFrame
    routers: pl.Series
    random: np.random.Generator

    def pick(self, size: int) -> list[str]:
        return self.routers.gather(self.random.integers(len(self.routers), size=size)).to_list()

    def other(self, target: str | None) -> list[str]:
        """The hops of a route to another target, if one can be found."""
        for row in self.random.integers(len(self.frame), size=_ATTEMPTS).tolist():
            if target is None or self.frame["target"][row] != target:
                break
        return str(self.frame["hops"][row]).split()

    def inside(self, hops: list[str]) -> int:
        return int(self.random.integers(1, max(2, len(hops) - 1)))


def _random(hops: list[str], target: str | None, material: _Material) -> list[str]:
    return material.pick(len(hops))


def _splice(hops: list[str], target: str | None, material: _Material) -> list[str]:
    other = material.other(target)
    return hops[: len(hops) // 2] + other[len(other) // 2 :]


def _detour(hops: list[str], target: str | None, material: _Material) -> list[str]:
    at, other = material.inside(hops), material.other(target)
    start = material.inside(other)
    return hops[:at] + other[start : start + 2] + hops[at + 1 :]


def _stranger(hops: list[str], target: str | None, material: _Material) -> list[str]:
    at = material.inside(hops)
    strangers = [str(_STRANGERS + offset) for offset in material.random.integers(1 << 16, size=4).tolist()]
    return hops[:at] + strangers + hops[at + 1 :]


def _loop(hops: list[str], target: str | None, material: _Material) -> list[str]:
    at = material.inside(hops)
    return hops[: at + 1] + hops[at - 1 : at + 1] * 3


def _cut_short(hops: list[str], target: str | None, material: _Material) -> list[str]:
    return hops[: material.random.integers(2, len(hops) - 1)] + [SILENT] * 3


def _shifted_transit(hops: list[str], target: str | None, material: _Material) -> list[str]:
    other = material.other(target)
    start, stop = len(hops) // 3, len(hops) - len(hops) // 3
    return hops[:start] + other[len(other) // 3 : len(other) - len(other) // 3] + hops[stop:]


KINDS: dict[str, Callable[[list[str], str | None, _Material], list[str]]] = {
    "random": _random,
    "splice": _splice,
    "detour": _detour,
    "stranger": _stranger,
    "loop": _loop,
    "cut-short": _cut_short,
    "shifted-transit": _shifted_transit,
}


def inject(routes: Routes, kind: str, count: int, *, after: float = 0.0, random_state: int = 0) -> Injected:
    """The routes with up to `count` of them made anomalous, all past the share `after` of the rows.

    The kinds: `random` routers; a `splice` with another route's second half; a `detour` through two routers
    of another route; four `stranger` routers; a `loop`; `cut-short`; `shifted-transit`, with another route's
    middle third; or `mixed`. A change that only brings in routers usual for the source and target is redrawn.

    >>> routes = Routes.from_hops([list("abcde")] * 5)
    >>> inject(routes, "loop", 1).labels.sum().item()
    1
    """
    if kind != "mixed" and kind not in KINDS:
        raise InputError(f'There is no anomaly "{kind}". Choose from: {", ".join(KINDS)}, mixed.')
    frame, random = routes.frame, np.random.default_rng(random_state)
    material = _Material(frame, split_hops(frame["hops"].unique(maintain_order=True))[-1], random)
    answered = frame["hops"].str.strip_chars_end("* ")
    eligible = np.flatnonzero((answered.str.count_matches(" ") >= _SHORTEST - 1).to_numpy())
    rows = np.sort(random.permutation(eligible[eligible >= after * len(frame)])[:count])
    planted = []
    for row, history in zip(rows.tolist(), _histories(frame, rows), strict=True):
        name = kind if kind in KINDS else str(random.choice(list(KINDS)))
        hops, usual = answered[row].split(), set(history)
        for _ in range(_ATTEMPTS):
            changed = KINDS[name](hops, frame["target"][row], material)
            culprits = [router for hop in changed if hop not in hops for router in hop.split("|")]
            if name in ("loop", "cut-short") or set(culprits) - usual - {SILENT}:
                planted.append(
                    (row, name, [router for router in culprits if router != SILENT], " ".join(changed))
                )
                break
    schema = pl.Schema(
        {"row": pl.Int64(), "kind": pl.String(), "culprits": pl.List(pl.String), "hops": pl.String()}
    )
    truth = pl.DataFrame(planted, schema, orient="row")
    ends_elsewhere = truth.filter(pl.col("kind").is_in(["random", "splice", "loop", "cut-short"]))["row"]
    frame = frame.with_columns(
        frame["hops"].clone().scatter(truth["row"], truth["hops"]),
        reached=pl.col("reached") & ~pl.row_index().cast(pl.Int64).is_in(ends_elsewhere.implode()),
    )
    return Injected(Routes(frame), truth.drop("hops"))


def _histories(frame: pl.DataFrame, rows: np.ndarray[tuple[int], np.dtype[np.intp]]) -> pl.Series:
    """For each row, the routers that its source and target have seen. Without a target, its own."""
    stream = pl.concat_str("source", pl.col("target").fill_null(pl.col("hops")), separator=" ")
    named = frame.select("hops", stream=stream.fill_null(""))
    chosen = named[rows].select("stream")
    routers = pl.col("hops").unique().str.join(" ").str.extract_all(r"[^ |]+").list.unique()
    seen = named.join(chosen, "stream", "semi").group_by("stream").agg(routers)
    return chosen.join(seen, "stream", "left", maintain_order="left")["hops"]
