"""FINGER's table of denial-of-service attacks, on Oregon-1."""

import numpy as np

import astray
from astray.simulate.graphs import dos_attack
from benchmarks.experiments.page import claims, code, paragraphs, table
from benchmarks.experiments.series import MEASURES, leaders, steps
from benchmarks.harness import DATA

SLIDES = {
    1: (24, 10, 14, 14, 10, 24, 14, 22, 22, 14, 12, 10, 12),
    3: (75, 62, 58, 58, 12, 23, 36, 39, 39, 36, 35, 14, 16),
    5: (90, 77, 90, 90, 12, 28, 41, 67, 67, 41, 37, 37, 34),
    10: (91, 91, 91, 91, 91, 91, 81, 91, 91, 46, 46, 67, 71),
}
"""By the percentage of nodes that attack, the detection rate of each of `MEASURES`."""
SCORE, NAMED = "`astray changes`, by its score", "`astray changes`: the first event names week and victim"
TOP = 2
TRIALS = 80


def stands_out(values, place):
    """Whether the value is among the `TOP` largest. A tie counts against it."""
    return (values >= values[place]).sum() <= TOP


def trial(weeks, clean, percent, number):
    week = 1 + number % (len(weeks) - 1)
    graph, victim = dos_attack(weeks[week], percent, random_state=[percent, number])
    series, hits = [*weeks[:week], graph, *weeks[week + 1 :]], {}
    for method, distances in clean.items():
        changed = distances.copy()
        changed[week - 1 : week + 1] = steps(series[week - 1 : week + 2], method)
        hits[method] = stands_out(changed, week - 1)
    found = astray.changes(series)
    hits[SCORE] = stands_out(found.timeline["score"].to_numpy()[1:], week - 1)
    hits[NAMED] = any(
        (event.snapshot, event.culprits[:1]) == (str(week), [victim]) for event in found.events[:1]
    )
    return hits


def detection_rates(weeks):
    clean, rates = {method: steps(weeks, method) for method in (*MEASURES, "local")}, {}
    for percent in SLIDES:
        hits = [trial(weeks, clean, percent, number) for number in range(TRIALS)]
        rates[percent] = {name: 100 * np.mean([each[name] for each in hits]) for name in hits[0]}
    return rates


def verdicts(rates):
    rivals = {x: {name: rates[x][name] for name in MEASURES[2:]} for x in SLIDES}
    best = {x: max(rivals[x].values()) for x in SLIDES}
    small, large = min(SLIDES), max(SLIDES)
    near = [name for name in MEASURES if rates[large]["finger"] - rates[large][name] <= 10]
    return claims(
        (
            "FINGER does best at every X (ties allowed, as in the slides' own table)",
            [rates[x]["finger"] >= best[x] for x in SLIDES],
            "`finger` against the best of the slides' other measures: "
            + "; ".join(f"{rates[x]['finger']:.0f}% against {best[x]:.0f}% at X = {x}" for x in SLIDES),
        ),
        (
            "FINGER is the most sensitive to small attacks",
            rates[small]["finger"] > best[small],
            f"At X = {small}, `finger` has {rates[small]['finger']:.0f}% and "
            f"{code(leaders(rivals[small]))} {best[small]:.0f}%",
        ),
        (
            "On large attacks the measures are alike (read as most being within 10 points of FINGER)",
            len(near) > len(MEASURES) / 2,
            f"At X = {large}, {len(near)} of {len(MEASURES)} are",
        ),
    )


def section(images):
    weeks = [snapshot.graph for snapshot in astray.read_snapshots(DATA / "graphs" / "oregon1")]
    rates, count = detection_rates(weeks), len(weeks) - 1
    rows = [
        [f"`{name}`", *(f"{rates[x][name]:.0f} ({SLIDES[x][place]})" for x in SLIDES)]
        for place, name in enumerate(MEASURES)
    ]
    ours = {"local": "`local`", SCORE: SCORE, NAMED: NAMED}
    rows += [[label, *(f"{rates[x][name]:.0f}" for x in SLIDES)] for name, label in ours.items()]
    return paragraphs(
        "## FINGER: denial-of-service attacks",
        f"""The {len(weeks)} weekly AS graphs of Oregon-1 (SNAP; Leskovec, Kleinberg and Faloutsos 2005) fit
        the slides' description of their data, which they do not name. In one week, X% of the nodes are linked
        to a random victim. The slides do not say what counts as a detection, so the rule is ours: the step
        into the attacked week is among the {TOP} largest of the {count} steps. Chance is {TOP / count:.0%}.
        Each week but the first is attacked in turn, in {TRIALS} trials for each X, so a rate has a standard
        error of up to {50 / TRIALS**0.5:.0f} points. `rmd`, `vnge-nl` and `vnge-gl` are our reading of names
        that the slides do not define.""",
        "Detection rate in percent, with the slides' in brackets. The last three rows are astray's own.",
        table(["Measure", *(f"X = {x}%" for x in SLIDES)], rows),
        verdicts(rates),
    )
