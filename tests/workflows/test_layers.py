import tarfile

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from astray import Graph, InputError, LimitError, reduce_layers

NAMES = ["bus", "night bus", "rail", "rail & sail"]


def family(seed):
    """A graph, and the same less one edge."""
    graph = nx.gnm_random_graph(30, 25, seed)
    return [list(graph.edges), list(graph.edges)[1:]]


EDGES = family(1) + family(2)
GRAPHS = {name: nx.Graph(edges) for name, edges in zip(NAMES, EDGES, strict=True)}
ROWS = [(layer, u, v) for layer, edges in enumerate(EDGES, 1) for u, v in edges]


def naive_entropy(weights):
    values = np.linalg.eigvalsh(np.diag(weights.sum(1)) - weights) / weights.sum()
    return -sum(value * np.log(value) for value in values if value > 1e-15)


def naive_distance(a, b):
    a, b = (weights.reshape(12, 12) / weights.sum() for weights in (a, b))
    return np.sqrt(naive_entropy(a + b) - (naive_entropy(a) + naive_entropy(b)) / 2)


def test_equals_the_definition():
    upper = np.triu(np.random.default_rng(0).poisson(0.2, (6, 12, 12)), 1)
    layers = list(upper + upper.transpose(0, 2, 1))
    result = reduce_layers(np.array(layers))
    tree = linkage(pdist(np.reshape(layers, (6, -1)), naive_distance), "ward")
    left, q = set(range(6)), []
    whole = naive_entropy(sum(layers))
    for first, second in tree[:, :2].astype(int):
        left = left - {first, second} | {len(layers)}
        layers.append(layers[first] + layers[second])
        q.append(1 - np.mean([naive_entropy(layers[place]) for place in left]) / whole)
    assert result.linkage == pytest.approx(tree)
    assert [merge.q for merge in result.merges] == pytest.approx(q)
    assert result.q[0] == pytest.approx(1 - np.mean(result.entropies) / whole)


def test_near_copies_are_merged_first():
    result = reduce_layers(GRAPHS)
    assert result.cut(2) == [NAMES[:2], NAMES[2:]]
    assert sum(graph.weights.sum() for graph in result.reduced().values()) == 2 * len(ROWS)
    assert result.steps.filter("best")["q"].item() == max(result.q)


def test_ties_follow_names_and_favour_fewer_layers():
    star, path = nx.star_graph(9), nx.path_graph(range(20, 30))
    layers = {"a": star, "b": star, "c": path, "d": path}
    forward, backward = reduce_layers(layers), reduce_layers(dict(reversed(layers.items())))
    assert forward.best_cut == [["a", "b"], ["c", "d"]]
    assert [sorted(m.first + m.second) for m in forward.merges] == [
        sorted(m.first + m.second) for m in backward.merges
    ]
    assert reduce_layers([star] * 3).reducibility == 1


@pytest.mark.parametrize("other", [Graph.from_edges([], []), Graph.from_edges([0], [1])])
def test_layers_with_no_entropy(other, tmp_path):
    result = reduce_layers([other, other])
    assert result.q == [0, 0]
    assert (result.write(tmp_path) / "report.html").is_file()


def write_multiplex(folder):
    (folder / "net_multiplex.edges").write_text("".join(f"{k} {u} {v} 1\n" for k, u, v in ROWS))
    names = "".join(f"{k} {name}\r\n" for k, name in enumerate(NAMES, 1))
    (folder / "net_layers.txt").write_text(f"layerID layerLabel\r\n{names}")
    stops = "".join(f"{n} stop {n // 2 * 2} 51.5\n" for n in range(30))
    (folder / "net_nodes.txt").write_text(f"nodeID nodeLabel nodeLat\n{stops}")
    (folder / "other_layers.txt").write_text("1 wrong\n")
    (folder / "README.md").write_text("This is the network of the town.\n")


@pytest.mark.parametrize("given", ["data", "data/net_multiplex.edges", "data/*", "data.tar"])
def test_names_come_from_the_files_beside(given, tmp_path):
    (tmp_path / "data").mkdir()
    write_multiplex(tmp_path / "data")
    with tarfile.open(tmp_path / "data.tar", "w") as archive:
        archive.add(tmp_path / "data", "data")
    result = reduce_layers(tmp_path / given)
    assert result.names == NAMES
    assert result.q == pytest.approx(reduce_layers(GRAPHS).q)
    assert "stop 2 (3)" in result.graphs["bus"].labels


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("", "{0} {1} {2}", {}),
        ("From;To;Layer\n", "{1};{2};{0}", {}),
        ("layerID nodeID nodeID weight\n", "{0} {1} {2} 1", {}),
        ("", "{1},{2},{0}", {"columns": "source,target,layer"}),
    ],
)
def test_tables_of_layers(header, row, options, tmp_path):
    (tmp_path / "all_layers.txt").write_text(header + "\n".join(row.format(*each) for each in ROWS))
    assert reduce_layers(tmp_path, **options).q == pytest.approx(reduce_layers(GRAPHS).q)


def test_a_file_for_each_layer(tmp_path):
    for number, edges in enumerate(EDGES, 1):
        (tmp_path / f"layer{number}.txt").write_text("".join(f"{u} {v} 1\n" for u, v in edges))
    assert reduce_layers(tmp_path).names == ["layer1", "layer2", "layer3", "layer4"]
    (tmp_path / "net_layers.txt").write_text("".join(f"{k}\t{name}\n" for k, name in enumerate(NAMES, 1)))
    result = reduce_layers(tmp_path)
    assert (result.names, result.q) == (NAMES, pytest.approx(reduce_layers(GRAPHS).q))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2\n2 3\n", "two layers or more"),
        ("1 1 2 1\n1 2 3 1\n", "two layers or more"),
        ("layer,source,target\n", "two layers or more"),
        ("% sym positive\n1 2 1 100\n2 3 1 200\n", "two layers or more"),
        ("".join(f"{n} {n + 1} 2\n" for n in range(50)), "one graph with weights"),
        ("1 1 2 1 1\n1 2 2 2 1\n", "--columns"),
        ("1 1 2 1\n2 2 3 x\n2 1 3 1\n", "line 2"),
    ],
    ids=range(7),
)
def test_what_is_no_multilayer_network_is_refused(text, message, astray_cli, tmp_path):
    (tmp_path / "input.txt").write_text(text)
    run = astray_cli("layers", "input.txt")
    assert run.status == 2
    assert message in run.err


def test_wrong_arguments():
    with pytest.raises(InputError, match="list or a dict"):
        reduce_layers(nx.path_graph(3))
    with pytest.raises(InputError, match="same name"):
        reduce_layers({1: nx.path_graph(3), "1": nx.path_graph(3)})
    with pytest.raises(InputError, match="no method"):
        reduce_layers(GRAPHS, "veo")
    with pytest.raises(LimitError, match="1,001 layers"):
        reduce_layers([Graph.from_edges([0], [1])] * 1001)


def test_the_command(astray_cli, tmp_path):
    write_multiplex(tmp_path)
    steps = astray_cli("layers", "net_multiplex.edges", "--json", "-o", "out").json
    expected = reduce_layers(GRAPHS)
    assert [step["q"] for step in steps] == pytest.approx(expected.q[1:])
    assert pl.read_csv("out/merges.csv")["q"].to_list() == pytest.approx(expected.q)
    assert pl.read_csv("out/reduced.csv")["weight"].sum() == len(ROWS)
    assert "bus + night bus" in astray_cli("layers", "net_multiplex.edges", "--directed", "--signed").out


def test_names_stay_text(tmp_path):
    result = reduce_layers({"<img src=x>": GRAPHS["bus"], "=A1": GRAPHS["rail"]})
    result.write(tmp_path)
    assert "<img src=x>" not in (tmp_path / "report.html").read_text() + result._repr_html_()
    assert "'=A1" in (tmp_path / "layers.csv").read_text()
    assert "&lt;img src=x&gt;" in result.plot().layout.yaxis.ticktext


@pytest.mark.parametrize(
    ("name", "layers"), [("celegans-connectome", 3), ("cs-aarhus", 5), ("london-tube-13", 13)]
)
def test_public_networks(public_data, name, layers):
    result = reduce_layers(public_data / "graphs" / "layers" / name)
    assert len(result.names) == layers
    assert not any(name.isdigit() for name in result.names)
    assert result.q[-1] == 0 < max(result.q) < 1
