"""The page of `astray layers`: the dendrogram, q at each cut, and the distances between layers."""

from typing import Any

import numpy as np
import polars as pl

from astray.report.page import Figure, figure_text, render
from astray.spectral.layers import Hierarchy

_MERGED, _APART, _BEST = "#2563a8", "#9aa3b2", "#c2410c"
_LONGEST_TICK = 28
_MOST_NAMES = 4


def verdict(tree: Hierarchy) -> str:
    """The result in a sentence."""
    layers, step = len(tree.names), tree.best_step
    outcome = f"reduce to {layers - step:,}" if step else "are best kept apart"
    return f"{layers:,} layers {outcome}, with q = {tree.q[step]:.4f}"


def listed(names: list[str]) -> str:
    """A group of layers, short enough for a table."""
    more = len(names) - _MOST_NAMES
    return " + ".join(names if more <= 1 else [*names[:_MOST_NAMES], f"{more:,} more"])


def layers_page(tree: Hierarchy, layers: pl.DataFrame, method: str, reading: list[str]) -> str:
    """The whole page."""
    figures = {"dendrogram": layers_figure(tree), "distances": _distance_figure(tree)}
    rows = layers.sort("group", maintain_order=True).rows(named=True)
    return render("layers.html", figures=figures, layers=rows, method=method, reading=reading, **_facts(tree))


def layers_summary(tree: Hierarchy) -> str:
    """The verdict and the merges, for a notebook."""
    return render("merges.html", notebook=True, **_facts(tree))


def layers_figure(tree: Hierarchy) -> Figure:
    """The dendrogram, and under it q after each merge. Both mark the best cut."""
    order, best = _leaves(tree), tree.best_step
    rows, heights = [*np.argsort(order).tolist()], [0.0] * len(order)
    lines: dict[str, dict[str, list[Any]]] = {color: {"x": [], "y": []} for color in (_MERGED, _APART)}
    for merge, (left, right) in zip(tree.merges, tree.linkage[:, :2].astype(int), strict=True):
        line = lines[_MERGED if merge.step <= best else _APART]
        line["x"] += [heights[left], merge.distance, merge.distance, heights[right], None]
        line["y"] += [rows[left], rows[left], rows[right], rows[right], None]
        rows.append((rows[left] + rows[right]) / 2)
        heights.append(merge.distance)
    levels = [0.0, *heights[len(order) :], 1.05 * heights[-1]]
    cut = (levels[best] + levels[best + 1]) / 2
    steps = ["no merge", *(figure_text(f"{listed(m.first)} with {listed(m.second)}") for m in tree.merges)]
    quality = {
        "x": levels[:-1],
        "y": tree.q,
        "yaxis": "y2",
        "mode": "lines+markers",
        "line": {"shape": "hv", "color": _MERGED},
        "marker": {"color": [_BEST if step == best else _MERGED for step in range(len(steps))], "size": 8},
        "text": [f"{len(order) - step} left: {text}" for step, text in enumerate(steps)],
        "hovertemplate": "q = %{y:.4f}<br>%{text}<extra></extra>",
    }
    branches = [
        {**line, "mode": "lines", "line": {"color": color}, "hoverinfo": "skip"}
        for color, line in lines.items()
    ]
    height = 330 + min(22 * len(order), 4000)
    across = {"x0": cut, "x1": cut, "y0": 0, "y1": 1, "yref": "paper"}
    layout = _layout(height) | {
        "xaxis": {"title": {"text": "Jensen-Shannon distance (Ward)"}, "anchor": "y2", "zeroline": False},
        "yaxis": _layer_axis(tree, order) | {"domain": [220 / height, 1], "range": [len(order) - 0.5, -0.5]},
        "yaxis2": {"title": {"text": "q"}, "domain": [0, 190 / height], "zeroline": False},
        "shapes": [{"type": "line", "line": {"color": _BEST, "dash": "dash", "width": 1.5}, **across}],
        "annotations": [
            {"x": cut, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False, "text": "best cut"}
        ],
    }
    return {"data": [{"type": "scatter", **trace} for trace in (*branches, quality)], "layout": layout}


def _distance_figure(tree: Hierarchy) -> Figure:
    order = _leaves(tree)
    cells = {
        "type": "heatmap",
        "z": tree.distances[np.ix_(order, order)].round(4).tolist(),
        "colorscale": [[0, _MERGED], [1, "#f4f6fa"]],
        "colorbar": {"thickness": 12},
        "hovertemplate": "%{y}<br>%{x}<br>%{z}<extra></extra>",
    }
    axis = _layer_axis(tree, order)
    layout = _layout(min(260 + 22 * len(order), 1100)) | {
        "xaxis": axis,
        "yaxis": axis | {"autorange": "reversed"},
    }
    return {"data": [cells], "layout": layout}


def _facts(tree: Hierarchy) -> dict[str, Any]:
    return {"tree": tree, "best": tree.best_step, "verdict": verdict(tree), "listed": listed}


def _leaves(tree: Hierarchy) -> list[int]:
    from scipy.cluster.hierarchy import leaves_list

    return list(leaves_list(tree.linkage).tolist())


def _layout(height: int) -> dict[str, Any]:
    return {"height": height, "showlegend": False, "margin": {"l": 50, "r": 10, "t": 30, "b": 50}}


def _layer_axis(tree: Hierarchy, order: list[int]) -> dict[str, Any]:
    names = (tree.names[place] for place in order)
    ticks = [
        figure_text(name if len(name) <= _LONGEST_TICK else name[: _LONGEST_TICK - 1] + "…") for name in names
    ]
    return {
        "tickvals": list(range(len(order))),
        "ticktext": ticks,
        "automargin": True,
        "showgrid": False,
        "zeroline": False,
    }
