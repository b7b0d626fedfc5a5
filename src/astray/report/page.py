"""Self-contained pages. A figure is a plain Plotly dictionary, so writing a page need not import Plotly."""

from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from astray.report.words import printable

Figure = dict[str, Any]

_AXIS = {"gridcolor": "#edf0f4", "linecolor": "#cfd5df", "zeroline": False}
FIGURE_STYLE = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#465063"},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "hoverlabel": {
            "bgcolor": "#fff",
            "bordercolor": "#cfd5df",
            "font": {"color": "#1c2330"},
            "align": "left",
        },
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
"""The Plotly template of every figure."""


def render(template: str, **context: Any) -> str:
    """The page that a file of `templates/` makes. Values are escaped, and `|data` embeds one for scripts."""
    return _environment().get_template(template).render(**context)


def macros(template: str, **context: Any) -> Any:
    """The macros of a file of `templates/`, as attributes. They see `context`."""
    return _environment().get_template(template).make_module(context)


def figure_text(text: str) -> str:
    """A user's text for a figure, where Plotly would read tags and `%{}` templates in it.

    >>> figure_text("<b>%{x}")
    '&lt;b&gt;&#37;{x}'
    """
    return escape(printable(text), quote=False).replace("%", "&#37;")


def to_plotly(figure: Figure) -> Any:
    """The figure as a Plotly object, which a notebook shows."""
    import plotly.graph_objects as go

    return go.Figure(figure["data"], {"template": FIGURE_STYLE, **figure["layout"]})


def _data(value: Any) -> Markup:
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _plotly_script() -> Markup:
    spec = find_spec("plotly")
    assert spec is not None and spec.origin is not None
    return Markup((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8"))


def _source(name: str) -> Markup:
    """A style sheet or a script, as it is."""
    return Markup((Path(__file__).parent / "templates" / name).read_text("utf-8"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("astray.report"),
        autoescape=True,
        optimized=False,  # A template is used once, and compiling it is most of the cost.
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["data"] = _data
    environment.globals |= {"plotly": _plotly_script, "source": _source, "figure_style": FIGURE_STYLE}
    return environment
