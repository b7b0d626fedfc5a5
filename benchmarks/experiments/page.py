"""The parts of a section: prose, tables, verdicts and figures."""

import textwrap

from matplotlib.figure import Figure


def paragraphs(*blocks):
    """The blocks as Markdown, with prose wrapped."""
    return "\n\n".join(
        block
        if block.startswith(("|", "#", "!["))
        else textwrap.fill(" ".join(block.split()), 110, break_long_words=False, break_on_hyphens=False)
        for block in blocks
    )


def table(header, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def claims(*rows):
    """A table of (claim, outcome, evidence). An outcome is a truth value, or one for each case."""
    return table(
        ["The slides' claim", "Verdict here", "Evidence"],
        [(claim, f"**{verdict(outcome)}**", evidence) for claim, outcome, evidence in rows],
    )


def verdict(outcome):
    cases = outcome if isinstance(outcome, list) else [outcome]
    if all(cases):
        return "Holds"
    return f"Holds in only {sum(map(bool, cases))} of {len(cases)} cases" if any(cases) else "Does not hold"


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def canvas(height):
    """An empty figure as wide as the page."""
    return Figure(figsize=(10, height), layout="constrained")


def picture(figure, path, description):
    """Save the figure as a small PNG, and give the Markdown that shows it."""
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100, pil_kwargs={"optimize": True})
    return f"![{description}]({path.parent.name}/{path.name})"
