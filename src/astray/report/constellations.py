"""The page of `astray constellations`: the ranking, the strongest sets and the rules for one router."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from astray.readers.ledger import Ledger
from astray.report.page import Figure, figure_text, render

_TOGETHER, _APART = "#2563a8", "#c2410c"
_MOST_BARS, _MOST_NAMES, _LONGEST_TICK, _BAR_HEIGHT = 15, 3, 60, 26

Cells = tuple[list[str], list[list[str]]]
"""The heads of a table and its rows, as text."""


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    sets: pl.DataFrame
    ranking: pl.DataFrame
    rules: pl.DataFrame
    target: str | None
    ledger: Ledger
    more_sets: bool
    """Whether weaker sets were left out."""
    sampled: bool
    """Whether the routes were too many to hold, so that a random share was taken."""
    n_routes: int
    """The routes that were analysed."""
    n_held_out: int
    n_routers: int
    least_support: dict[int, int]
    """For each order, in how many routes a set's parts had to be."""
    alpha: float

    @property
    def verdict(self) -> str:
        """The result in a sentence."""
        if self.target is not None:
            count = len(self.rules)
            return f"{count or 'No'} rule{'s' * (count > 1)} predict{'s' * (count < 2)} {self.target}"
        count = len(self.sets)
        sets = f"{count:,} constellation{'s' * (count > 1)}" if count else "No constellation"
        sets = f"The {count:,} strongest constellations" if self.more_sets else sets
        if self.ranking.is_empty():
            return f"{sets} among {self.n_routers:,} router{'s' * (self.n_routers > 1)}"
        picked, share = self.ranking["groups"].list.len().sum(), self.ranking["explained"][-1]
        told = f"explain{'s' * (picked == 1)} {share:.0%} of the routes' information"
        return f"{sets}; {picked} of {self.n_routers:,} routers {told}"

    @property
    def scope(self) -> list[str]:
        """What was searched, and within which bounds."""
        floors = ", ".join(f"{least:,} (order {order})" for order, least in self.least_support.items())
        routes = f"{'a random sample of ' * self.sampled}{self.n_routes:,} routes"
        return [
            f"{routes} through {self.n_routers:,} routers; {self.n_held_out:,} held out",
            f"family-wise level {self.alpha:g}; fewest routes through each part of a set: {floors}",
        ]


def listed(groups: list[list[str]], most: int | None = _MOST_NAMES) -> str:
    """A set as text, with `=` between routers that always occur together.

    >>> listed([["a", "b", "c", "d", "e"], ["f"]])
    'a = b = c = 2 more, f'
    """

    def short(group: list[str]) -> list[str]:
        return (
            group
            if most is None or len(group) <= most + 1
            else [*group[:most], f"{len(group) - most:,} more"]
        )

    return ", ".join(" = ".join(short(group)) for group in groups)


def set_cells(sets: pl.DataFrame, most: int | None = _MOST_NAMES) -> Cells:
    """The table of sets."""
    columns = sets.select("groups", "support", "expected", "sign", "strength", "p_value")
    return ["routers", "support", "expected", "sign", "strength", "p"], [
        [
            listed(groups, most),
            f"{n:,}",
            f"{mean:,.1f}",
            "+" if sign > 0 else "-",
            f"{strength:.3f}",
            _chance(p),
        ]
        for groups, n, mean, sign, strength, p in columns.rows()
    ]


def ranking_cells(ranking: pl.DataFrame, most: int | None = _MOST_NAMES) -> Cells:
    """The table of the best predictors."""
    rows = ranking.select("groups", "gain", "explained").rows()
    cells = [[listed(groups, most), f"{gain:.3f}", f"{share:.1%}"] for groups, gain, share in rows]
    return ["best predictors", "gain (nats)", "explained"], cells


def rule_cells(rules: pl.DataFrame) -> Cells:
    """The table of rules."""
    rows = rules.select("rule", "support", pl.col(pl.Float64)).rows()
    return ["if a route crosses", "routes", "precision", "recall", "held-out precision", "held-out recall"], [
        [rule, f"{support:,}", *("" if share is None else f"{share:.1%}" for share in shares)]
        for rule, support, *shares in rows
    ]


def constellations_page(found: Findings) -> str:
    """The whole page."""
    figures = {"overview": overview_figure(found)} if len(found.sets) or len(found.ranking) else {}
    return render("constellations.html", figures=figures, found=found, tables=_tables(found, None))


def notebook_summary(found: Findings) -> str:
    """The verdict and the heads of the tables."""
    return render("constellation_tables.html", found=found, tables=_tables(found, _MOST_BARS), notebook=True)


def overview_figure(found: Findings) -> Figure:
    """The held-out gain of each pick, above the signed strength of the strongest sets."""
    picks, sets = found.ranking, found.sets.head(_MOST_BARS)
    signed = (sets["sign"] * sets["strength"]).to_list()
    upper, lower = (_BAR_HEIGHT * max(1, len(frame)) for frame in (picks, sets))
    height = upper + lower + 100
    data = [
        _bars(picks, picks["gain"].to_list(), "%{x:.3f} nats"),
        _bars(sets, signed, "strength %{x:.3f}") | {"xaxis": "x2", "yaxis": "y2"},
    ]
    layout = {
        "height": height + 70,
        "showlegend": False,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 60},
        "xaxis": {"title": {"text": "Gain of each pick (nats per held-out route)"}, "anchor": "y"},
        "yaxis": _axis(picks) | {"domain": [1 - upper / height, 1], "anchor": "x"},
        "xaxis2": {"title": {"text": "Strength of each set, with its sign"}, "anchor": "y2"},
        "yaxis2": _axis(sets) | {"domain": [0, lower / height], "anchor": "x2"},
    }
    return {"data": data, "layout": layout}


def _tables(found: Findings, rows: int | None) -> dict[str, Cells]:
    most = None if rows is None else _MOST_NAMES
    return {
        "rules": rule_cells(found.rules),
        "ranking": ranking_cells(found.ranking, most),
        "sets": set_cells(found.sets[:rows], most),
    }


def _chance(p: float) -> str:
    return f"{p:.1g}" if p > 1e-99 else "< 1e-99"


def _bars(frame: pl.DataFrame, values: list[float], hover: str) -> dict[str, Any]:
    return {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": list(range(len(values))),
        "marker": {"color": [_TOGETHER if value > 0 else _APART for value in values]},
        "hovertext": [figure_text(listed(groups)) for groups in frame["groups"].to_list()],
        "hovertemplate": f"%{{hovertext}}<br>{hover}<extra></extra>",
    }


def _axis(frame: pl.DataFrame) -> dict[str, Any]:
    names = [listed(groups, 1) for groups in frame["groups"].to_list()]
    ticks = [
        figure_text(name if len(name) <= _LONGEST_TICK else name[: _LONGEST_TICK - 1] + "…") for name in names
    ]
    rows = {"tickvals": list(range(len(ticks))), "range": [max(1, len(ticks)) - 0.5, -0.5]}
    return rows | {
        "ticktext": ticks,
        "ticklabelstandoff": 6,
        "automargin": True,
        "showgrid": False,
        "zeroline": False,
    }
