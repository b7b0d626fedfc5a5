"""The measures that the FINGER slides compare, along a series of graphs."""

from itertools import pairwise

import numpy as np

import astray

MEASURES = (
    "finger",
    "finger-online",
    "deltacon",
    "rmd",
    "lambda-adjacency",
    "lambda-laplacian",
    "edit",
    "vnge-nl",
    "vnge-gl",
    "veo",
    "cosine",
    "bhattacharyya",
    "hellinger",
)
"""In the order of the slides' columns."""


def steps(graphs, method):
    """The distance from each graph to the next."""
    return np.array([astray.distance(a, b, method).value for a, b in pairwise(graphs)])


def leaders(values):
    """The names that share the largest value."""
    return [name for name, value in values.items() if value == max(values.values())]
