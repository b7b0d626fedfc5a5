import io
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp

from astray import InputError, Routes, read_routes
from astray.data.routes import SCHEMA
from astray.readers.input import Input
from astray.readers.tabular.route_table import WRITTEN_BY_ASTRAY
from astray.store.tables import write_csv

NOON = datetime(2024, 1, 13, 12, tzinfo=UTC)


def read(content, *columns, **options):
    content = content.encode() if isinstance(content, str) else content
    frame = read_routes(Input.of_bytes(content), **options).load().frame
    return frame.select(columns).rows() if columns else frame["hops"].to_list()


@pytest.mark.parametrize(
    "text",
    [
        "hops\na * c\nd\n",
        "Routes of March\n\nProbe;HOPS ;\n1; a  *  c;\n;;\n2;d;\n",
        "time,hops,rtt\n,,ms\n2024-01-13,a * c,1\n2024-01-13,d,n/a\n",
        "source hops\np a * c\np d\n",
        'source,path\np,"a,*,c"\np,"d,"\n',
        "source\troute\np\ta -> * -> c\np\td ->\n",
        "source,hops\np,\"['a', None, 'c']\"\np,['d']\n",
        "hops,path\n3,a * c\n1,d\n",
    ],
)
def test_one_table_as_people_save_it(text):
    assert read(text) == ["a * c", "d"]


def test_columns_by_position():
    assert (
        read("a * c\nd\n", columns="hops") == read("p a * c\np d\n", columns="source,hops") == ["a * c", "d"]
    )
    assert read("13/01/2024 12:00,x,a b\n", "time", "hops", columns="time,_,hops") == [(NOON, "a b")]


def test_defaults_and_one_spelling():
    text = "source,target,hops\n,,b|a 010.0.0.1 *\n007,2001:DB8:0::1,*\nNA,x,\n"
    assert read(text, "record", "source", "target", "hops", "family", source="here") == [
        (2, "here", "10.0.0.1", "a|b 10.0.0.1 *", 4),
        (3, "007", "2001:db8::1", "*", 6),
        (4, "NA", "x", "", None),
    ]


def test_only_bgp_rows_have_prepending_collapsed():
    text = 'kind,target,hops\nannounce,192.0.2.0/24,"1 1 AS2 2 {4,3}"\nwithdraw,192.0.2.0/24,\ntrace,,1 1\n'
    assert read(text) == ["1 2 3|4", "", "1 1"]
    assert read("as_path,peer\n7 1.10 65546,p\n") == ["7 65546"]
    assert read("prefix,as_path\n2001:db8::/32,1 1 2\n", "kind", "hops", "family") == [("announce", "1 2", 6)]


@pytest.mark.parametrize("form", ["csv", "parquet", "marked parquet"])
def test_a_written_table_reads_back_the_same(tmp_path, form):
    columns = {
        "time": [NOON.replace(microsecond=5), None, NOON, NOON],
        "source": ["=A1", "'-7", "#x", 'a "b", c'],
        "target": ["@t", None, "192.0.2.0/24", "192.0.2.0/24"],
        "hops": ["-a%20b * c|d", "x,y", "1 2|3", ""],
        "kind": ["trace", "set", "announce", "withdraw"],
        "family": [None, None, 4, 4],
        "protocol": ["udp", None, None, None],
        "address": ["192.0.2.1", None, None, None],
        "rtt": [12.345, None, None, None],
        "reached": [False, None, None, None],
        "rib": [None, None, True, False],
        "path_id": [None, None, 2**32 - 1, None],
    }
    table, path = Routes.from_columns(columns).frame.drop("file", "record"), tmp_path / "routes"
    assert table.columns == SCHEMA.names()[2:]
    if form == "csv":
        write_csv(table, path)
    else:
        table.write_parquet(path, metadata=WRITTEN_BY_ASTRAY if "marked" in form else None)
    assert read_routes(path).load().frame.drop("file", "record").equals(table)


@pytest.mark.parametrize(
    "row", ["soon,trace,a b", "2024-01-13,ping,a b", "2024-01-13,tra", '2024-01-13,"trace"']
)
def test_a_wrong_row_is_named_by_its_line_or_left_out(row):
    text = f"time,kind,hops\n2024-01-13,trace,c d\n{row}\n"
    with pytest.raises(InputError, match="line 3"):
        read(text)
    assert read(text, skip_bad=True) == ["c d"]


@pytest.mark.parametrize(
    ("text", "sets"),
    [
        ("1,0,1\n0,0,0\n0,1,0\n", ["0 2", "", "1"]),
        ("1.0 0.0 1.0\n0.0 1.0 0.0\n", ["0 2", "1"]),
        (",0,1,2\n0,1,0,1\n1,0,1,0\n", ["0 2", "1"]),
        ("0,1,2\n1,0,1\n0,1,0\n", ["0 2", "1"]),
        ("name;tea;rye bread;jam\nAl;TRUE;TRUE;FALSE\nBo;FALSE;FALSE;TRUE\n", ["tea rye%20bread", "jam"]),
        ("tea,rye bread\njam\ntea,jam,tea,egg\n", ["rye%20bread tea", "jam", "egg jam tea"]),
        ("# baskets\n3 1 2\n\n1 2\n2 3 4 5\n", ["1 2 3", "1 2", "2 3 4 5"]),
        ("56,31\t0\t0\n98,31\t46.0\t1\n", ["31 56", "31 98"]),
    ],
)
def test_sets(text, sets):
    assert read(text, "hops", "kind") == [(members, "set") for members in sets]


def test_a_table_wider_than_the_head_of_its_file():
    matrix = np.eye(3, 12_000, 11_000, dtype=int)
    text = "\n".join(",".join(map(str, row)) for row in [[f"item{n}" for n in range(12_000)], *matrix])
    assert read(text) == ["item11000", "item11001", "item11002"]


def test_a_count_in_a_binary_table_is_refused():
    with pytest.raises(InputError, match='line 3: "2" is neither'):
        read("a,b,c\n1,0,1\n0,2,1\n1,1,0\n")


def test_npz_dense_and_sparse_but_never_pickled():
    dense, files = np.array([[1, 0, 1], [0, 1, 0]]), [io.BytesIO() for _ in range(3)]
    np.savez(files[0], X=dense, y=[0, 1])
    sp.save_npz(files[1], sp.csc_array(dense))
    np.savez(files[2], X=dense.astype(object))
    assert read(files[0].getvalue()) == read(files[1].getvalue()) == ["0 2", "1"]
    with pytest.raises(InputError, match="pickle"):
        read(files[2].getvalue())


@pytest.mark.parametrize(
    "text",
    [
        "This is the path to the data, and it is in the folder.\nThe hops are in the last column.\n" * 4,
        "".join(f"{row}\n" for row in range(100, 130)),
        "".join(f"2024-01-13 12:00:{n:02} INFO probe {n % 3} started\n" for n in range(30)),
        "".join(f"{n},192.0.2.{n % 4}\n" for n in range(1, 20)),
        "path,size\n" + "".join(f"data/{n}.csv,{n}00\n" for n in range(9)),
        "probe,country,city,asn,status\n" + "".join(f"{n},FR,Paris,64500,up\n" for n in range(30)),
    ],
)
def test_other_files_are_not_taken_for_routes(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError):
        read_routes(tmp_path)
    with pytest.raises(InputError):
        read_routes(tmp_path / "a.txt")


@pytest.mark.parametrize(
    "text", ["1 2\n2 3\n3 1\n", "source,target\na,b\nb,c\n", "a,b,1700000000\nb,a,1700000001\n"]
)
def test_an_edge_list_points_to_changes(text):
    with pytest.raises(InputError, match="astray changes"):
        read(text)


def test_parquet_with_lists_and_local_times():
    frame = pl.DataFrame({"hops": [[1, None, 3]], "time": [datetime(2024, 1, 13, 13)]})
    frame.write_parquet(file := io.BytesIO())
    assert read(file.getvalue(), "hops", "time", timezone="Europe/Paris") == [("1 * 3", NOON)]
