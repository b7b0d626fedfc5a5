import gzip
import pickle
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

from astray import AstrayError, Graph, InputError, LimitError, read_graph
from astray.readers.input import Input
from astray.readers.networks.graph_formats import recognise
from astray.readers.options import ReadOptions

NAMES = ["Zoë", "a & b", "007", "x,y", "alone"]
MATRIX = np.array([[0, 1.5, 0, 2, 0], [1.5, 0, 3, 0, 0], [0, 3, 0, 1, 0], [2, 0, 1, 0, 0], [0, 0, 0, 0, 0]])
FRAME = pd.DataFrame(MATRIX, NAMES, NAMES)
NETWORK = nx.from_pandas_adjacency(FRAME)
FROM_0, FROM_1 = list("01234"), list("12345")


def igraph_writer(kind):
    import igraph

    def write(path):
        network = igraph.Graph.Weighted_Adjacency(MATRIX, mode="undirected")
        network.vs["name"] = NAMES
        network.write(str(path), kind)

    return write


def opened(save):
    def write(path):
        with path.open("wb") as file:
            save(file)

    return write


WRITERS = {
    "mtx": (FROM_1, opened(lambda file: scipy.io.mmwrite(file, sp.coo_array(MATRIX)))),
    "mtx general": (
        FROM_1,
        opened(lambda file: scipy.io.mmwrite(file, sp.coo_array(MATRIX), symmetry="general")),
    ),
    "mtx array": (FROM_1, opened(lambda file: scipy.io.mmwrite(file, MATRIX))),
    "npz csr": (FROM_0, opened(lambda file: sp.save_npz(file, sp.csr_array(MATRIX)))),
    "npz coo": (FROM_0, opened(lambda file: sp.save_npz(file, sp.coo_matrix(np.triu(MATRIX))))),
    "npz dense": (FROM_0, opened(lambda file: np.savez(file, MATRIX, sizes=np.ones(5)))),
    "npy": (FROM_0, opened(lambda file: np.save(file, MATRIX))),
    "csv": (NAMES, FRAME.to_csv),
    "csv corner": (NAMES, lambda path: FRAME.iloc[::-1].to_csv(path, index_label="node")),
    "csv excel": (
        NAMES,
        lambda path: FRAME.replace(0, None).to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    ),
    "csv utf-16": (
        NAMES,
        lambda path: FRAME.to_csv(path, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    ),
    "csv R": (NAMES, lambda path: FRAME.to_csv(path, sep=" ", index_label=False, quoting=2)),
    "csv numbered": (FROM_0, pd.DataFrame(MATRIX).to_csv),
    "csv header only": (NAMES, lambda path: FRAME.to_csv(path, index=False)),
    "savetxt": (FROM_0, lambda path: np.savetxt(path, MATRIX)),
    "graphml": (NAMES, lambda path: nx.write_graphml(NETWORK, path)),
    "gml": (NAMES, lambda path: nx.write_gml(NETWORK, path)),
    "pajek": (NAMES, lambda path: nx.write_pajek(NETWORK, path)),
    **{f"igraph {kind}": (NAMES, igraph_writer(kind)) for kind in ("graphml", "gml", "pajek")},
}


def read(text, **options):
    return read_graph(Input.of_bytes(text if isinstance(text, bytes) else text.encode(), "g"), **options)


def dense(graph, labels):
    assert sorted(graph.labels) == sorted(labels)
    order = [graph.labels.index_of(label) for label in labels]
    return graph.to_scipy().toarray()[np.ix_(order, order)].tolist()


@pytest.mark.parametrize("writer", WRITERS)
def test_what_other_tools_write_is_the_same_graph(writer, tmp_path):
    labels, write = WRITERS[writer]
    write(tmp_path / "graph")
    assert dense(read_graph(tmp_path / "graph"), labels) == MATRIX.tolist()
    assert dense(read(gzip.compress((tmp_path / "graph").read_bytes())), labels) == MATRIX.tolist()


@pytest.mark.parametrize("writer", ["mtx", "mtx array", "npz csr", "npy", "csv", "graphml", "gml", "pajek"])
def test_damage_gives_a_graph_or_our_own_error(writer, tmp_path):
    WRITERS[writer][1](tmp_path / "graph")
    whole, random, refused = (tmp_path / "graph").read_bytes(), np.random.default_rng(0), 0
    for at in random.integers(20, len(whole), size=15):
        for damaged in (whole[:at], whole[:at] + bytes([random.choice(list(b'9-x"\n'))]) + whole[at + 1 :]):
            try:
                assert isinstance(read(damaged), Graph)
            except AstrayError as error:
                assert str(error).startswith("g")
                refused += 1
    assert refused


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3\n2,3,1\n3,1,1\n",
        "0 1\n1 0\n",
        "a,b,1\nb,c,2\nc,a,3\n",
        "source,target\n0,1\n1,0\n",
        ",source,target\n0,1,2\n1,2,3\n",
        "source,target,weight\n0,1,1\n1,2,1\n2,0,1\n",
        "graph theory\ntheory practice\n",
        "% sym unweighted\n1 2\n",
    ],
)
def test_edge_lists_are_not_taken(text):
    assert recognise(Input.of_bytes(text.encode()), ReadOptions()) is None


@pytest.mark.parametrize(
    "text",
    [
        ",1,2,3,\n1,0,1,0,\n2,1,0,1,\n3,0,1,0,\n",
        ",1,2,3\n1,NA,1,0\n2,1,NaN,1\n3,-,1,-\n",
        ",1,2,3\n1,False,True,False\n2,TRUE,FALSE,TRUE\n3,false,true,false\n",
        "Links in May,,,\n\n,1,2,3\n1,,1,\n2,1,,1\n3,,1,\n",
        '"","X1","X2","X3"\n"1",0,1,0\n"2",1,0,1\n"3",0,1,0\n',
    ],
)
def test_tables_as_people_save_them(text):
    assert dense(read(text), list("123")) == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_a_matrix_with_lines_longer_than_the_head():
    names = [f"{i:0300}" for i in range(1100)]
    matrix = np.eye(1100, k=1, dtype=int)
    assert read(pd.DataFrame(matrix, names, names).to_csv()).edges == 1099


@pytest.mark.parametrize(
    ("text", "directed", "undirected"),
    [
        ("%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 2\n1 2\n2 3", "010001000", "010101010"),
        ("*Vertices 3\n*Arcs\n1 2 2\n*Edges\n2 3 4\n", "020004040", "020204040"),
        ("*Vertices 3\n*Arcs\n1 2\n*Edges\n", "010000000", "010100000"),
        (
            "graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ] edge [ source 1 target 2 value 3 ] ]",
            "030300000",
            "030300000",
        ),
        (",1,2,3\n1,9,2,0\n2,1,0,0\n3,0,0,0\n", "020100000", "030300000"),
    ],
)
def test_direction(text, directed, undirected):
    for option, expected in ((True, directed), (False, undirected)):
        graph = read(text, directed=option)
        assert graph.directed == option
        assert np.ravel(dense(graph, list("123"))).tolist() == list(map(int, expected))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        (",a,b,c\na,0,1,0\nb,1,0,n/a\nc,0,1,0\n", InputError, 'line 3, column 4: the weight "n/a"'),
        (",a,b,c\na,0,1,0\nb,1,0,1\n", InputError, "2 × 3"),
        (",a,b,c\na,0,1,0\nb,1,0\nc,0,1,0\n", InputError, "line 3: the row has 2 cells"),
        (",a,b\nx,0,1\ny,1,0\n", InputError, '"x" has no column'),
        (",a,b\na,0,-1\nb,-1,0\n", InputError, "g: .*--signed"),
        ("%%MatrixMarket matrix coordinate real general\n2 3 1\n1 2 1\n", InputError, "2 × 3"),
        ("%%MatrixMarket matrix coordinate complex general\n2 2 1\n1 2 1 1\n", InputError, "complex"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 99999999999\n1 2 1\n", InputError, "cut short"),
        ("%%MatrixMarket matrix coordinate real general\n999999999 999999999 0\n", LimitError, "limit"),
        (
            "%%MatrixMarket matrix coordinate real general\n% c\n2 2 1\n1 2 1,5\n",
            InputError,
            'line 4: "1 2 1,5"',
        ),
        ("%%MatrixMarket matrix array real general\n0 0\n", InputError, "no edges"),
        ("*Vertices 999999999\n*Edges\n1 2\n", LimitError, "limit"),
        ("graph [" + " a [" * 100_000, InputError, "GML"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_cause(text, error, message):
    with pytest.raises(error, match=message):
        read(text)


@pytest.mark.parametrize(("field", "cell", "weight"), [("integer", "1.5", 1.5), ("real", "1.5D+02", 150)])
def test_a_matrix_market_number_is_read_to_its_end(field, cell, weight):
    assert read(f"%%MatrixMarket matrix coordinate {field} general\n2 2 1\n1 2 {cell}").weights[0] == weight


def test_a_pickle_is_never_loaded(tmp_path, monkeypatch):
    np.savez(tmp_path / "g.npz", np.array([[{}, {}], [{}, {}]]))
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(InputError, match="Object arrays"):
        read_graph(tmp_path / "g.npz")


@pytest.mark.parametrize(
    ("module", "text", "extra"), [("igraph", b"graph [ ]", "formats"), ("cooler", b"\x89HDF\r\n", "hic")]
)
def test_a_missing_extra_gives_the_install_command(module, text, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(AstrayError, match=rf"pip install 'astray\[{extra}\]'"):
        read(text)


def test_hic_maps(tmp_path):
    import cooler

    bins = cooler.binnify(pd.Series({"chr1": 30}), 10)
    pixels = pd.DataFrame({"bin1_id": [0, 0, 1], "bin2_id": [0, 1, 2], "count": [9, 2, 5]})
    labels, expected = ["chr1:0-10", "chr1:10-20", "chr1:20-30"], [[0, 2, 0], [2, 0, 5], [0, 5, 0]]
    cooler.create_cooler(str(tmp_path / "map.cool"), bins, pixels)
    assert dense(read_graph(tmp_path / "map.cool"), labels) == expected
    cooler.zoomify_cooler(str(tmp_path / "map.cool"), str(tmp_path / "map.mcool"), [10, 20], 100)
    assert dense(read_graph(tmp_path / "map.mcool", resolution=10, directed=True), labels) == expected
    for resolution in (None, 15):
        with pytest.raises(InputError, match=r"10, 20 bases.*--resolution"):
            read_graph(tmp_path / "map.mcool", resolution=resolution)


@pytest.mark.parametrize(
    ("name", "nodes", "edges"),
    [
        ("formats/gephi/matrix.csv", 5, 3),
        ("formats/gephi/testMatrix_CSV_edges.csv", 4, 3),
        ("formats/gml/karate.gml", 34, 78),
        ("formats/gml/celegansneural.gml", 297, 2148),
        ("formats/graphml/test.graphml", 6, 7),
        ("formats/graphml/withdesc.graphml", 2, 1),
        ("formats/konect/out.moreno_lesmis", 77, 254),
        ("formats/konect/out.sociopatterns-infectious", 410, 2765),
        ("formats/konect/out.ucidata-zachary", 34, 78),
        ("formats/mtx/karate.mtx", 34, 78),
        ("formats/mtx/ldbc-undirected-example.mtx", 9, 12),
        ("formats/pajek/links.net", 4, 4),
        ("formats/pajek/pajek_arcslist.net", 18, 41),
        ("formats/pajek/pajek_signed.net", 10, 28),
    ],
)
def test_public_samples(public_data, name, nodes, edges):
    graph = read_graph(public_data / "graphs" / name, signed=True)
    assert (graph.nodes, graph.edges) == (nodes, edges)
