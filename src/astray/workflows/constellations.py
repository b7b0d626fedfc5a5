"""`astray constellations`: which routers go together, and which of them tell most about a route."""

from __future__ import annotations

import math
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from astray.data.addresses import canonical
from astray.data.hops import escape_all
from astray.data.paths import Paths
from astray.errors import InputError
from astray.hypergraph.constellations.ranking import Pick, rank
from astray.hypergraph.constellations.rules import Rule, find_rules
from astray.hypergraph.constellations.sets import HIGHEST_ORDER, Interaction, strongest
from astray.hypergraph.constellations.table import Table, tally
from astray.progress import notice
from astray.readers.lists import Listed
from astray.readers.options import ReadOptions
from astray.report.constellations import Findings, constellations_page, notebook_summary, overview_figure
from astray.report.page import to_plotly
from astray.store.folder import DEFAULT_FOLDER, Place, new_folder
from astray.store.tables import write_csv
from astray.workflows.arrivals import arriving
from astray.workflows.intake import Batch, Intake
from astray.workflows.runner import Runner
from astray.workflows.scratch import Scratch
from astray.workflows.view import View

MOST_SETS, MOST_MONITORS, MOST_RULES = 10_000, 100, 10
_NAMES = pl.List(pl.String)
_MEMBERS = {"routers": _NAMES, "groups": pl.List(_NAMES)}
_SETS = _MEMBERS | {"order": int, "support": int, "expected": float, "sign": int, "strength": float}
_SETS |= {"coefficient": float, "p_value": float}
_RANKING = _MEMBERS | {"gain": float, "explained": float}
_RULES = {"target": str, "rule": str, "routers": _NAMES, "present": _NAMES, "absent": _NAMES, "support": int}
_RULES |= dict.fromkeys(["precision", "recall", "held_out_precision", "held_out_recall"], float)


@dataclass(frozen=True, eq=False, repr=False)
class Constellations(Findings):
    """`sets`, `ranking` and `rules`, as Polars frames."""

    @property
    def monitors(self) -> list[str]:
        """The routers of the ranking in its order, one for each group that always occurs together."""
        return [group[0] for groups in self.ranking["groups"].to_list() for group in groups]

    def plot(self) -> Any:
        """The ranking above the strongest sets, as a Plotly figure."""
        return to_plotly(overview_figure(self))

    def write(self, folder: Place = DEFAULT_FOLDER) -> Path:
        """Write the output files, in place of those of an earlier run, and give the folder."""
        tables = {"constellations": self.sets, "ranking": self.ranking}
        with new_folder(folder, self.ledger.paths) as fresh:
            for name, frame in (tables | ({} if self.target is None else {"rules": self.rules})).items():
                write_csv(_flat(frame), fresh / f"{name}.csv")
            (fresh / "report.html").write_text(constellations_page(self), "utf-8")
        return Path(folder)

    def _repr_html_(self) -> str:
        return notebook_summary(self)

    def __repr__(self) -> str:
        return f"Constellations({self.verdict})"


def constellations(
    routes: Any,
    predict: Any = None,
    *,
    top: int = 100,
    monitors: int = 10,
    max_order: int = HIGHEST_ORDER,
    alpha: float = 0.05,
    by: str | None = None,
    ip2as: Place | None = None,
    routers: Listed = None,
    random_state: int = 0,
    **reading: Any,
) -> Constellations:
    """The `top` sets of routers that interact, the `monitors` that best predict the rest, and rules for one.

    `routes` is whatever `scan` takes. `alpha` is the chance of any set among independent routers.
    `random_state` chooses the held-out routes. The other keywords are the options of the command.

    >>> exclusive_or = [[], ["a", "c"], ["b", "c"], ["a", "b"]] * 100
    >>> constellations(exclusive_or).sets.select("routers", "sign").rows()
    [(['a', 'b', 'c'], -1)]
    """
    _check("--top", top, 1, MOST_SETS)
    _check("--monitors", monitors, 0, MOST_MONITORS)
    _check("--max-order", max_order, 2, HIGHEST_ORDER)
    _check("--seed", random_state, 0, 2**63)
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise InputError(f"--alpha is a chance between 0 and 1, such as 0.05, not {alpha!r}.")
    runner, rng = Runner(Scratch.new()), np.random.default_rng(random_state)
    intake = Intake(View.of(by, ip2as, routers, None), runner.scratch)
    ledger, batches = arriving(routes, ReadOptions.of(**reading), runner, intake)
    sets = tally(runner.map(_paths, batches, runner.scratch), rng)
    if sets.routers.is_empty():
        raise InputError("No route has a hop, so there are no routers to compare.")
    table = Table.of(sets, rng)
    names = _Names(sets.routers, table)
    targets = None if predict is None else names.find(str(predict))
    found, floors = strongest(table, top, alpha, max_order)
    rules = (
        [] if targets is None else _rules(str(predict), targets, table, names, found, alpha, max_order - 1)
    )
    return Constellations(
        sets=pl.DataFrame([_set_row(one, table, names) for one in found[:top]], _SETS, orient="row"),
        ranking=pl.DataFrame(
            [_pick_row(pick, names) for pick in rank(table, found, monitors)], _RANKING, orient="row"
        ),
        rules=pl.DataFrame(rules, _RULES, orient="row"),
        target=None if predict is None else str(predict),
        ledger=ledger,
        more_sets=len(found) > top,
        sampled=sets.rate < 1,
        n_routes=int(table.size),
        n_held_out=int(table.held.sum()),
        n_routers=len(table.group_of),
        least_support=floors,
        alpha=alpha,
    )


def _check(name: str, value: Any, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} is a whole number from {least} to {most:,}, not {value!r}.")


def _paths(batch: Batch, scratch: Scratch) -> Paths:
    routes = batch.kept.routes()
    scratch.discard(batch.kept)
    return (routes.filter(pl.col("kind") != "withdraw") if batch.bgp else routes).paths


class _Names:
    """The routers of each column. A local address keeps its `@source` only where several sources have it."""

    def __init__(self, routers: pl.DataFrame, table: Table) -> None:
        shown = pl.when(pl.col("name").is_unique()).then("name").otherwise("label")
        self.frame = routers.with_columns(shown=shown, column=table.group_of).sort("column", "shown")
        self.bounds = np.append(0, np.cumsum(table.members))

    def group(self, column: int) -> list[str]:
        return list(self.frame["shown"][int(self.bounds[column]) : int(self.bounds[column + 1])])

    def members(self, columns: tuple[int, ...]) -> tuple[list[str], list[list[str]]]:
        groups = sorted(map(self.group, columns))
        return [name for group in groups for name in group], groups

    def find(self, router: str) -> pl.DataFrame:
        """The routers that a name stands for: one, or a local address behind each source."""
        address, at, source = router.strip().partition("@")
        spellings = [router, canonical(address) + at + source, router.upper().removeprefix("AS")]
        for spelling, column in ((text, column) for text in spellings for column in ("label", "name")):
            if len(found := self.frame.filter(pl.col(column) == spelling)):
                if len(found) > 1:
                    notice(f"{router} is behind {len(found):,} sources, and counts as any of them.")
                return found
        alike = self.frame.filter(name=canonical(address))["label"].to_list()[:3]
        alike = alike or get_close_matches(router, self.frame["shown"].head(20_000).to_list())
        hint = f"Did you mean {' or '.join(alike)}?" if alike else f"The commonest is {self.group(0)[0]}."
        raise InputError(f'--predict: no route that was analysed crosses "{router}". {hint}')


def _set_row(one: Interaction, table: Table, names: _Names) -> tuple[Any, ...]:
    shares = table.supports[list(one.columns)] / table.size
    alone = shares[0] ** table.members[one.columns[0]] if len(shares) == 1 else shares.prod()
    counts = len(one.columns), int(one.cells[-1]), table.size * float(alone)
    measures = 1 if one.coefficient > 0 else -1, one.strength, one.coefficient, math.exp(one.log_p)
    return *names.members(one.columns), *counts, *measures


def _pick_row(pick: Pick, names: _Names) -> tuple[Any, ...]:
    return *names.members(pick.columns), pick.gain, pick.share


def _rules(
    target: str,
    routers: pl.DataFrame,
    table: Table,
    names: _Names,
    found: list[Interaction],
    alpha: float,
    terms: int,
) -> list[tuple[Any, ...]]:
    own, columns = set(routers["shown"]), set(routers["column"])
    rows = np.logical_or.reduce([table.has(column) for column in columns])
    totals = table.counts[rows].sum(), table.held[rows].sum()
    if totals[0] == table.size:
        notice(f"Every route crosses {target}, so there is nothing to predict.")
    banned = [column for column in columns if own.issuperset(names.group(column))]
    hints = [c for one in found if len(one.columns) > 2 and columns & {*one.columns} for c in one.columns]

    def row(rule: Rule) -> tuple[Any, ...]:
        groups = {term: sorted({*names.group(term[0])} - own) for term in rule.terms}
        present, absent = (sorted(groups[t][0] for t in rule.terms if t[1] == side) for side in (True, False))
        text = " and ".join(present + [f"not {name}" for name in absent])
        shares = [
            rule.hits[i] / whole if whole else None
            for i in range(2)
            for whole in (rule.covered[i], totals[i])
        ]
        return target, text, sorted(chain(*groups.values())), present, absent, int(rule.covered[0]), *shares

    return [row(rule) for rule in find_rules(table, rows, banned, hints, alpha, MOST_RULES, terms)]


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists as `hops` strings: a space between groups, and `|` between routers that always occur together."""
    if "groups" in frame:
        joined = pl.col("groups").list.eval(pl.element().list.eval(escape_all(pl.element())).list.join("|"))
        return frame.with_columns(routers=joined.list.join(" ")).drop("groups")
    return frame.with_columns(pl.col(_NAMES).list.eval(escape_all(pl.element())).list.join(" "))
