from collections import Counter
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astray import Graph, InputError, read_graph
from astray.readers.input import Input
from astray.readers.networks.graphs import read_graphs
from astray.readers.networks.plain_edges import plain_graph, plain_pairs


def links(graph):
    matrix, labels = graph.to_scipy().tocoo(), graph.labels.to_list()
    entries = zip(matrix.row, matrix.col, matrix.data, strict=True)
    return {(labels[i], labels[j]): w for i, j, w in entries if graph.directed or labels[i] < labels[j]}


def read(text, **options):
    return links(read_graph(Input.of_bytes(text.encode(), "edges.txt"), **options))


@pytest.mark.parametrize(
    "text",
    [
        "1 2 1.5\n2 3 2000\n",
        "  1   2\t1.5  \n\n2\t\t3 2e3 # heavy\n",
        "1\t\t2\t1.5\n2\t\t3\t2000",
        "1 2 1,5\n2 3 2000,0\n",
        "1,2,1.5,\n2,3,2000,\n,,,\n",
        "1|2|1.5\r\n2|3|2000\r\n",
        "% sym posweighted\n% 2 3 3\n1 2 1.5\n2 3 2000\n",
        "1 2 {'weight': 1.5}\n2 3 {'colour': 'red', 'weight': 2000}\n",
        "1.000e+00 2.000e+00 1.5e+00\n2.000e+00 3.000e+00 2.0e+03\n",
        "Links of March\n\n1 2 1.5\n2 3 2000\n",
        "protein1 protein2 combined_score\n1 2 1.5\n2 3 2000\n",
        "# weight source target\n1.5 1 2\n2000 2 3\n",
        "sep=;\nVon;Nach;Gewicht\n1;2;1,5\n2;3;2.000,0\n",
        "Source, target and weight\n\nWEIGHT ,To,From,note\n(kg),,,\n"
        '1.5,2,1,"two\nlines"\n"2,000.0", "3",2,5" disk\n',
        ",src,dst,weight\n0,1,2.0,1.5\n,src,dst,weight\n1,2,3.0,2000\n",
        "```\nsource,target,weight\n1,2,1\n2,1,0.5\n3,2,2000\n3,3,9\n```\n",
    ],
)
def test_one_graph_as_people_save_it(text):
    assert read(text) == {("1", "2"): 1.5, ("2", "3"): 2000}


@pytest.mark.parametrize(
    ("separator", "labels"),
    [
        (" ", ["007", "7", "7.0", "NA", "null"]),
        (" ", ["n1", "n2", "n3"]),
        (",", ["node0", "node1", "node2", "node3"]),
        (" ", ["u", "v", "w"]),
        (",", ["Site 1", "Site 2", "Site 3"]),
        ("\t", ["Site 1", "New York", "Site 3"]),
        (",", ["#python", "#rust", "#go"]),
        (" ", ["1600000001", "1600000002", "1600000003"]),
    ],
)
def test_labels_are_text_and_no_row_is_taken_for_a_header(separator, labels):
    pairs = list(zip(labels, labels[1:] + labels[:1], strict=True))
    assert read("".join(f"{a}{separator}{b}\n" for a, b in pairs), directed=True) == dict.fromkeys(pairs, 1)


def test_repeats_are_one_edge_unless_they_have_weights_or_times():
    assert read("a b\nb a\na b\n") == read("a b {}\nb a {}\n") == {("a", "b"): 1}
    assert read("a b 1\nb a 1\n") == read("a b 1700000000\nb a 1700000001\n") == {("a", "b"): 2}


def test_konect_sides_and_removals():
    assert read("% bip unweighted\n1 1\n") == {("left:1", "right:1"): 1}
    assert read("% sym dynamic\n1 2 +1 1\n2 3 +1 2\n1 2 -1 3\n") == {("2", "3"): 1}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,b,n/a", '"n/a" is not a number'),
        ("a,b,inf", "not a number"),
        ("a,,1", "target is missing"),
        ("a,b", "3 columns"),
        ("a,b,1,2", "3 columns"),
        ('a,"b,1', "quote"),
        ('a,b,"1,234"', "decimals or thousands"),
    ],
)
@pytest.mark.parametrize(
    "above", ["# a\n\nfrom,to,weight\n\nc,d,1\n# b\n", "from,to,weight\n" + "c,d,2\n" * 5]
)
def test_a_wrong_row_is_named_by_its_line_or_counted(above, row, cause):
    item = Input.of_bytes(f"{above}{row}\ne,f,1\n".encode(), "edges.csv")
    with pytest.raises(InputError, match=f"edges.csv, line 7: .*{cause}"):
        read_graph(item)
    graphs = read_graphs(item, skip_bad=True)
    assert [set(links(graph)) for _, graph in graphs] == [{("c", "d"), ("e", "f")}]
    assert graphs.ledger.skipped == 1


def test_lines_and_labels_carry_across_blocks(monkeypatch):
    def line_by_line(item, ledger):
        return iter(item.data.splitlines(keepends=True))

    monkeypatch.setattr(Input, "blocks", line_by_line)
    text = '# a\nfrom,to,weight,note\na,b,1,"two\nlines"\nc,a,2,\n\nb,a,4,\n'
    assert read(text) == {("a", "b"): 5, ("a", "c"): 2}
    with pytest.raises(InputError, match="line 8"):
        read(text + "a,b,x,\n")


@pytest.mark.parametrize(
    ("text", "way_out"),
    [
        ("a b -1\n", "--signed"),
        ("0,1,2,53\n0,1,3,7\n", "--columns"),
        ("a likes b\nb likes c\n", "--columns"),
        ("source,target,hops\na,b,r1 r2\n", "astray scan"),
        ("source,target,as_path\na,b,1 2\n", "astray scan"),
        ("source,target\n", "no edges"),
        ("This is not a graph of the network.\n", "--input-format"),
    ],
)
def test_what_cannot_be_read_names_the_way_out(text, way_out):
    with pytest.raises(InputError, match=way_out):
        read(text)


def test_columns_by_position():
    assert read("a likes b\nb likes c\n", columns="source,_,target") == {("a", "b"): 1, ("b", "c"): 1}


def test_parquet(tmp_path):
    pl.DataFrame({"dst": [2, 3], "src": [1, 2], "weight": [1.5, 2]}).write_parquet(
        path := tmp_path / "[a].pq"
    )
    assert links(read_graph(path)) == {("1", "2"): 1.5, ("2", "3"): 2}
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged"):
        read_graph(path)


@pytest.mark.parametrize(
    "values",
    [[b"\xff"], [timedelta(1)], [[1]], [{"a": 1}], [None], pl.Series(["x"], dtype=pl.Categorical)],
)
@pytest.mark.parametrize("role", ["weight", "time"])
def test_parquet_columns_of_other_types_are_refused(tmp_path, values, role):
    pl.DataFrame({"source": ["a"], "target": ["b"], role: values}).write_parquet(tmp_path / "edges")
    with pytest.raises(InputError):
        read_graph(tmp_path / "edges")


@given(
    st.lists(st.tuples(*[st.integers(0, 9) | st.integers(0, 10**9 - 1)] * 2), min_size=4),
    st.sampled_from(" \t,"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_compiled_reader_agrees_with_the_general_one(pairs, separator, end):
    text = f"# links{end}" + end.join(f"{a}{separator}{b}" for a, b in pairs)
    assert list(zip(*plain_pairs(text.encode()), strict=True)) == pairs
    expected = Counter({(str(a), str(b)) for a, b in pairs if a != b})
    assert read(text, directed=True, input_format="edges") == expected


@given(st.lists(st.tuples(*[st.integers(0, 12) | st.integers(0, 60_000)] * 2), min_size=1))
def test_the_compiled_graph_equals_the_general_one(pairs):
    ends = np.array(pairs, np.int32).T
    expected, graph = Graph.from_edges(*ends), plain_graph(*ends.copy(), directed=False, signed=False)
    assert graph.labels.equals(expected.labels)
    assert all(
        a.dtype == b.dtype and np.array_equal(a, b)
        for a, b in zip(graph.arrays, expected.arrays, strict=True)
    )


@pytest.mark.parametrize(
    "row", ["007 1", "1 2 3", "1", "1 -2", "4200000000 1", "1  2", "1 2x", "", "1 2\r3 4"]
)
def test_the_compiled_reader_declines_anything_else(row):
    assert plain_pairs(f"1 2\n2 3\n3 4\n{row}\n5 6\n".encode()) is None
