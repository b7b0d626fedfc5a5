"""The report's figures: the timeline with its events, and the distribution of scores."""

import math
import textwrap
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from astray.detect.event import TOPOLOGY_KINDS, Event
from astray.report.page import Figure, figure_text
from astray.report.words import clipped, span

MOST_POINTS = 2500
MOST_CANDIDATES = 8
"""Of each kind of turning point."""
MOST_BANDS = 5
BINS = 50
_LINE, _FAINT, _ROUTE, _TOPOLOGY, _INK = "#2563a8", "#a3adbd", "#c2410c", "#6d4bb8", "#1c2330"
_MEASURES = ["score", "entropy", "distance", "tds", "nodes", "edges", "weight"]
_PANEL, _TITLE = 84, 34
_TOP_TO_BOTTOM = {"y0": 0, "y1": 1, "yref": "paper"}
_LEGEND = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}
# Of two points under the pointer Plotly takes the smaller, and a mark must win over the line beneath it.
_YIELDING = {"mode": "lines+markers", "marker": {"size": 13, "opacity": 0}}
_HALO = {"color": "#fff", "width": 1}
_SPIKE = {"showspikes": True, "spikemode": "across", "spikethickness": 1, "spikecolor": _FAINT}
_HEADING = {"x": 0, "xref": "paper", "xanchor": "left", "yref": "paper", "yanchor": "bottom", "yshift": 3}

Trace = dict[str, Any]


def timeline_rows(timeline: pl.DataFrame, events: Sequence[Event]) -> pl.DataFrame:
    """The snapshots to draw: all, or else each event's ends and each measure's extremes in every stretch.

    `candidate` is `turning_point`, for the most pronounced of them.
    """
    tds, kind, place = pl.col("tds"), pl.col("turning_point"), pl.int_range(pl.len())
    around = tds.rolling_median(9, min_samples=1, center=True)
    rows = timeline.with_columns(
        _standing=pl.when(kind.is_not_null()).then((tds - around).abs()),
        _stretch=place * (MOST_POINTS // (2 * len(_MEASURES))) // pl.len(),
    )
    pronounced = pl.col("_standing").rank("ordinal", descending=True).over(kind) <= MOST_CANDIDATES
    rows = rows.with_columns(candidate=pl.when(pronounced).then(kind))
    if len(rows) <= MOST_POINTS:
        return rows
    extremes = [
        (place == at).over("_stretch")
        for name in _MEASURES
        for at in (pl.col(name).arg_max(), pl.col(name).arg_min())
    ]
    ends = [name for event in events if event.snapshots for name in (event.snapshots[0], event.snapshots[-1])]
    marked = pl.col("snapshot").is_in(pl.Series(ends, dtype=pl.String).implode())
    outermost = (place == 0) | (place == pl.len() - 1)
    kept = marked & pl.col("snapshot").is_first_distinct(), outermost, pl.col("candidate").is_not_null()
    return rows.filter(pl.any_horizontal(*extremes, *kept))


def timeline_figure(rows: pl.DataFrame, events: Sequence[Event]) -> Figure:
    """A panel for each measure of `timeline_rows`. Each event's mark has its id as `customdata`."""
    x, axis = _time_axis(rows)
    spans = _spans(rows, events, dated=axis["type"] == "date")

    def line(column: str, name: str, color: str = _LINE, digits: str = ".4~g") -> Trace:
        values = rows[column].round_sig_figs(7) if rows[column].dtype.is_float() else rows[column]
        return {
            "x": x,
            "y": values.to_list(),
            "name": name,
            "mode": "lines" if len(rows) > 40 else "lines+markers",
            "line": {"color": color, "width": 1.4},
            "marker": {"size": 4},
            "showlegend": False,
            "hovertemplate": f"%{{x}}<br>{name} %{{y:{digits}}}<extra></extra>",
        }

    panels = {
        "Score of events and snapshots": [line("score", "score", _FAINT) | _YIELDING, *_marks(spans)],
        "Entropy (nats)": [line("entropy", "entropy", digits=".4f")],
        "Distance to the previous snapshot": [line("distance", "distance")],
        "TDS, with bifurcation candidates": [line("tds", "TDS"), *_candidates(rows, x)],
        "Size: links, and nodes in grey": [
            line("nodes", "nodes", _FAINT, ",d"),
            line("edges", "links", digits=",d"),
        ],
    }
    if (rows["weight"] != rows["edges"]).any():
        panels["Total weight"] = [line("weight", "weight", digits=",.6~g")]
    figure = _stacked(panels, axis)
    figure["layout"]["shapes"] = [_band(*found) for found in spans[:MOST_BANDS]]
    return figure


def score_figure(
    scores: pl.DataFrame, unit: str, names: tuple[str, str] = ("not flagged", "flagged")
) -> Figure:
    """A histogram of `score`, from its `flagged` and its count in the column `unit`, with the cut."""
    scores = scores.filter(pl.col("score").is_finite())
    low, high = scores.select(low=pl.min("score"), high=pl.max("score")).fill_null(0).row(0)
    # Scores come rounded to two figures, and finer bins would leave false gaps.
    grid = 10.0 ** (math.floor(math.log10(max(abs(low), abs(high)) or 1)) - 1)
    width = grid * max(1, math.ceil((high - low) / grid / BINS))
    centre = (((pl.col("score") + grid / 2) / width).floor() + 0.5) * width - grid / 2
    bins = scores.group_by(centre.round_sig_figs(6), "flagged").agg(pl.sum(unit)).sort("score")
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": bins.filter(flagged=is_flagged)["score"].to_list(),
            "y": bins.filter(flagged=is_flagged)[unit].to_list(),
            "width": width * (0.6 if is_flagged else 0.9),
            "marker": {"color": color},
            "hovertemplate": f"score near %{{x}}<br>{unit}, {name}: %{{y:,d}}<extra></extra>",
        }
        for is_flagged, name, color in ((False, names[0], _FAINT), (True, names[1], _ROUTE))
    ]
    tallest = math.log10(max(bins[unit].to_list(), default=1))
    counts = {"type": "log", "range": [-0.3, max(1, tallest) + 0.2], "dtick": 1, "tickformat": "~s"}
    layout: dict[str, Any] = {
        "height": 330,
        "margin": {"l": 54, "r": 10, "t": 30, "b": 74},
        "barmode": "overlay",
        "showlegend": True,
        "legend": _LEGEND,
        "xaxis": {"title": {"text": "score"}, "showgrid": False, "range": [low - width, high + width]},
        "yaxis": {"title": {"text": f"{unit} (log scale)"}, "fixedrange": True, **counts},
    }
    if (cut := min(scores.filter("flagged")["score"], default=None)) is not None:
        dashes = {"color": _INK, "dash": "dash", "width": 1}
        layout["shapes"] = [{"type": "line", "x0": cut, "x1": cut, "line": dashes, **_TOP_TO_BOTTOM}]
        side = "right" if cut > (low + high) / 2 else "left"
        label = {"text": f" cut ≈ {cut:.2g} ", "showarrow": False, "xanchor": side, "yanchor": "top"}
        layout["annotations"] = [{"x": cut, "y": 1, "yref": "paper", **label}]
    return {"data": bars, "layout": layout}


def snapshot_scores(timeline: pl.DataFrame) -> pl.DataFrame:
    """The scores of the snapshots for `score_figure`. Only one at which an event opened counts as flagged."""
    opened = pl.col("event").is_not_null() & pl.col("event").is_first_distinct()
    return timeline.group_by(pl.col("score").round_sig_figs(2), flagged=opened).agg(snapshots=pl.len())


def _time_axis(rows: pl.DataFrame) -> tuple[list[Any], dict[str, Any]]:
    if not rows["start"].has_nulls():
        times = rows["start"].dt.strftime("%Y-%m-%d %H:%M:%S%.3f").str.strip_suffix(".000")
        return times.to_list(), {"type": "date", "hoverformat": "%Y-%m-%d %H:%M:%S UTC"}
    # Snapshots go by place, as names may repeat or look like numbers; each name then stands in the page once.
    places = list(range(len(rows)))
    names = {str(place): figure_text(clipped(name, 40)) for place, name in enumerate(rows["snapshot"])}
    return places, {"type": "category", "categoryarray": places, "labelalias": names, "nticks": 8}


def _spans(rows: pl.DataFrame, events: Sequence[Event], *, dated: bool) -> list[tuple[Event, Any, Any]]:
    """Each event that has a place on the axis, with its start and end there."""
    if dated:
        # A route with a stray date is left off the timeline, and its event must not stretch the axis.
        opening, closing = rows["start"][0], rows["start"][-1]
        reach = (closing - opening) or timedelta.max
        timed = ((event, datetime.fromisoformat(event.start)) for event in events if event.start)
        return [(e, e.start, e.end or e.start) for e, at in timed if at >= opening and at - closing <= reach]
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for place, name in enumerate(rows["event"]):
        first.setdefault(name, place)
        last[name] = place
    named = {name: place for place, name in enumerate(rows["snapshot"])}
    starts = ((event, first.get(event.id, named.get(event.snapshot))) for event in events)
    return [(event, start, last.get(event.id, start)) for event, start in starts if start is not None]


def _color(event: Event) -> str:
    return _TOPOLOGY if event.kind in TOPOLOGY_KINDS else _ROUTE


def _marks(spans: list[tuple[Event, Any, Any]]) -> list[Trace]:
    traces = []
    for name, color, symbol in (("route event", _ROUTE, "circle"), ("topology event", _TOPOLOGY, "diamond")):
        if own := [found for found in reversed(spans) if _color(found[0]) == color]:
            events, starts, ends = map(list, zip(*own, strict=True))
            size = 11 if len(own) < 50 else 8
            traces.append(
                {
                    "x": starts,
                    "y": [event.score for event in events],
                    "customdata": [event.id for event in events],
                    "text": [_hover(event) for event in events],
                    "meta": {"ends": ends},
                    "name": name,
                    "mode": "markers",
                    "marker": {"color": color, "symbol": symbol, "size": size, "line": _HALO},
                    "cliponaxis": False,
                    "hovertemplate": "%{text}<extra></extra>",
                }
            )
    return traces


def _hover(event: Event) -> str:
    lines = textwrap.wrap(clipped(event.summary, 400), 40, max_lines=4, placeholder=" …")
    heading = f"<b>{event.kind}, score {event.score:.1f}</b>"
    return "<br>".join([heading, *map(figure_text, [clipped(span(event.start, event.end), 40), *lines])])


def _candidates(rows: pl.DataFrame, x: list[Any]) -> list[Trace]:
    return [
        {
            "x": [x[place] for place in places],
            "y": rows["tds"].gather(places).to_list(),
            "name": f"TDS {kind}",
            "mode": "markers",
            "marker": {"color": _INK, "symbol": symbol, "size": 8},
            "cliponaxis": False,
            "hovertemplate": f"%{{x}}<br>a {kind} of TDS, %{{y:.4~g}}<extra></extra>",
        }
        for kind, symbol in (("maximum", "triangle-up"), ("minimum", "triangle-down"))
        if (places := (rows["candidate"] == kind).arg_true().to_list())
    ]


def _band(event: Event, start: Any, end: Any) -> dict[str, Any]:
    fill = {"fillcolor": _color(event), "opacity": 0.07, "line": {"color": _color(event), "width": 1.5}}
    return {"type": "rect", "x0": start, "x1": end, "layer": "below", **fill, **_TOP_TO_BOTTOM}


def _stacked(panels: dict[str, list[Trace]], axis: dict[str, Any]) -> Figure:
    """The panels one under another, the first twice as tall."""
    height = (len(panels) + 1) * _PANEL + len(panels) * _TITLE
    data, top = [], height
    layout: dict[str, Any] = {
        "height": height + 90,
        "margin": {"l": 46, "r": 12, "t": 10, "b": 80},
        "hovermode": "closest",
        "legend": _LEGEND,
        "xaxis": axis | {"anchor": f"y{len(panels)}", "automargin": True, **_SPIKE},
        "annotations": [],
    }
    for number, (title, traces) in enumerate(panels.items(), 1):
        suffix = "" if number == 1 else str(number)
        top -= _TITLE
        bottom = top - _PANEL * (2 if number == 1 else 1)
        layout[f"yaxis{suffix}"] = {
            "domain": [bottom / height, top / height],
            "fixedrange": True,
            "automargin": True,
            "nticks": 4,
        }
        heading = {"text": f"<b>{title}</b>", "showarrow": False, "y": top / height, **_HEADING}
        layout["annotations"].append(heading)
        data += [{"type": "scatter", "yaxis": f"y{suffix}", **trace} for trace in traces]
        top = bottom
    return {"data": data, "layout": layout}
