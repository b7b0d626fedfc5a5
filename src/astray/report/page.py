"""Self-contained pages. A figure is a plain Plotly dictionary, so writing a page need not import Plotly."""

from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

Figure = dict[str, Any]


def render(template: str, **context: Any) -> str:
    """The page that a file of `templates/` makes. Values are escaped, and `|data` embeds one for scripts."""
    return _environment().get_template(template).render(plotly=_plotly_script, **context)


def figure_text(text: str) -> str:
    """A user's text for a figure, where Plotly would read tags and `%{}` templates in it.

    >>> figure_text("<b>%{x}")
    '&lt;b&gt;&#37;{x}'
    """
    return escape(text, quote=False).replace("%", "&#37;")


def to_plotly(figure: Figure) -> Any:
    """The figure as a Plotly object, which a notebook shows."""
    import plotly.graph_objects as go

    return go.Figure(figure)


def _data(value: Any) -> Markup:
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _plotly_script() -> Markup:
    spec = find_spec("plotly")
    assert spec is not None and spec.origin is not None
    return Markup((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("astray.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data"] = _data
    return environment
