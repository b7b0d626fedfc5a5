import bz2
import gzip
import io
import lzma
import tarfile

import pytest

from astray.errors import InputError
from astray.readers.input import Input
from astray.readers.inputs import find_inputs
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.routes import read_routes

TEXT = "".join(f"Zürich,Genève,a{number} b c\n" for number in range(9000))


def names(given, **options):
    return [item.name for item in find_inputs(given, ReadOptions.of(**options), Ledger())]


def archive(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [TEXT[:230], TEXT], ids=["tiny", "long"])
def test_text_is_the_same_however_it_was_saved(encoding, newline, text):
    item = Input.of_bytes(text.replace("\n", newline).encode(encoding))
    assert item.text(Ledger()) == text
    assert item.head()[:200] == text[:200]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_known_by_content_and_a_cut_never_passes(tmp_path, compress):
    packed, path = compress(TEXT.encode()), tmp_path / "misnamed.zst"
    path.write_bytes(packed)
    assert find_inputs(path, ReadOptions(), Ledger())[0].text(Ledger()) == TEXT
    for cut in (20, len(packed) // 2, len(packed) - 1):
        item, ledger = Input.of_bytes(packed[:cut]), Ledger(skip_bad=True)
        with pytest.raises(InputError, match="cut short"):
            item.text(Ledger())
        text = item.text(ledger)
        assert TEXT.startswith(text)
        assert text[-1:] in ("", "\n")
        assert ledger.cut == ledger.skipped == 1


def test_blocks_end_at_line_ends():
    blocks = list(Input.of_bytes(TEXT.encode() * 4).blocks(Ledger(), size=1000))
    assert len(blocks) > 2
    assert all(block.endswith(b"\n") for block in blocks)
    assert b"".join(blocks).decode() == TEXT * 4


def test_folders_and_globs_come_in_natural_order_each_file_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d" / "e").mkdir(parents=True)
    for name in ("d/10.txt", "d/9.txt", "d/e/1.csv", "d/.hidden", "a[1].txt"):
        (tmp_path / name).write_text("x")
    (tmp_path / "d" / "e" / "loop").symlink_to(tmp_path / "d")
    assert names(["d", "d/*.txt"]) == ["d/9.txt", "d/10.txt", "d/e/1.csv"]
    assert names("d", include="*.csv") == ["d/e/1.csv"]
    assert names("a[1].txt") == ["a[1].txt"]
    with pytest.raises(InputError, match="none matches --include"):
        names("d", include="*.json")


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_members_of_an_archive_are_inputs_and_nothing_is_extracted(tmp_path, compress):
    data = archive(
        {"b.csv.gz": gzip.compress(b"hops\nc d\n"), "a.csv": b"hops\na b\n", "README": b"Read me."}
    )
    (tmp_path / "all.tar").write_bytes(compress(data))
    source = read_routes(tmp_path / "all.tar")
    for _ in range(2):
        assert source.load().frame["hops"].to_list() == ["a b", "c d"]
        assert (source.ledger.records, source.ledger.left_out) == (2, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["all.tar"]


@pytest.mark.parametrize("cut", [600, 1024, 1100, 1540])
def test_a_cut_archive_never_passes(tmp_path, cut):
    (tmp_path / "all.tar").write_bytes(archive({"a.csv": b"hops\na b\n", "b.csv": b"hops\nc d\n"})[:cut])
    with pytest.raises(InputError, match="archive is damaged"):
        names(tmp_path / "all.tar")


def test_a_named_file_is_never_left_out(tmp_path):
    (tmp_path / "a.csv").write_text("hops\na b\n")
    (tmp_path / "b.csv").write_text("")
    assert read_routes(tmp_path).ledger.left_out == 1
    with pytest.raises(InputError, match=r"b\.csv is empty"):
        read_routes(tmp_path / "a.csv", tmp_path / "b.csv")
