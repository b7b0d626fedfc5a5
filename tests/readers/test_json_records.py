import gzip
import json
import tracemalloc

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astray.errors import InputError, LimitError
from astray.readers import json_records as module
from astray.readers.input import Input
from astray.readers.json_records import json_records, record_depth
from astray.readers.ledger import Ledger

TEXT = st.text('{}[]",:\\\n é', max_size=6)
VALUES = st.recursive(
    st.none() | st.integers(-9, 9) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
LAYOUTS = {
    "lines": lambda records: "\n".join(map(json.dumps, records)),
    "run together": lambda records: "".join(map(json.dumps, records)),
    "array": json.dumps,
    "indented": lambda records: json.dumps(records, indent=2),
    "flush left": lambda records: json.dumps(records, indent=0),
    "two arrays": lambda records: json.dumps(records[:1]) + "\n\ufeff" + json.dumps(records[1:]),
    "messages": lambda records: "\n".join(json.dumps(["a } name", record]) for record in records),
    "wrapped": lambda records: json.dumps({"next": "{", "count": 2, "results": records}),
    "wrapped twice": lambda records: json.dumps({"data": {"7": records}}, indent=1),
}


class Trickle(Input):
    def pieces(self, ledger):
        return (self.data[at : at + 3] for at in range(0, len(self.data), 3))


def read(data, ledger=None, depth=0, kind=Input):
    return list(json_records(kind.of_bytes(data), ledger or Ledger(), msgspec.json.decode, depth))


@given(st.lists(VALUES, min_size=1, max_size=4))
def test_every_layout_gives_the_records_wherever_the_pieces_end(values):
    records = [{"id": value} for value in values]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "_CHUNK", 1)
        patch.setattr(module, "_MOST_SPANS", 2)
        for layout in LAYOUTS.values():
            text = layout(records)
            found = read(text.encode(), depth=record_depth(text, '"id"'), kind=Trickle)
            assert found == list(enumerate(records, 1))


@pytest.mark.parametrize("layout", ["array", "indented", "wrapped"])
def test_a_document_cut_anywhere_is_refused(layout):
    text = LAYOUTS[layout]([{"id": [1, {"a": 'x"y'}]}, {"id": None}])
    for size in range(1, len(text)):
        with pytest.raises(InputError, match="cut short"):
            read(text[:size].encode(), depth=record_depth(text, '"id"'))


@pytest.mark.parametrize(
    "damage", [b'{"a": [1, {"b": "cu', b'{"a": [{"b": 1}', b'l": 3}, {"b": 1}]}', b"{oops}"]
)
def test_a_damaged_line_is_named_and_costs_only_itself(damage):
    data = b'{"a": 1}\n\n' + damage + b'\n{"a": 4}\n'
    with pytest.raises(InputError, match="input, line 3: "):
        read(data)
    ledger = Ledger(skip_bad=True)
    assert read(data, ledger) == [(1, {"a": 1}), (4, {"a": 4})]
    assert ledger.skipped == 1


@pytest.mark.parametrize("kind", [Input, Trickle])
@pytest.mark.parametrize("damage", [b'{"a": [1,', b"[", b"{", b'{"a":', b'["name", {"a": [', b'["name",'])
def test_among_json_lines_an_open_bracket_ends_with_its_line(damage, kind, monkeypatch):
    monkeypatch.setattr(module, "_CHUNK", 1)
    ledger = Ledger(skip_bad=True)
    data = b'{"a": 1}\n%b\n%b\n{"a": 4}\n%b\n' % (damage, damage, damage)
    assert read(data, ledger, kind=kind) == [(1, {"a": 1}), (4, {"a": 4})]
    assert [message.partition(":")[0] for message in ledger.skipped_examples] == [
        f"input, line {line}" for line in (2, 3, 5)
    ]
    assert ledger.cut == 0
    read(data[:-1], ledger, kind=kind)
    assert ledger.cut == 1


def test_an_indented_document_may_follow_json_lines():
    data = '{"a": 1}\n' + json.dumps([{"a": [2]}], indent=2) + "\n" + json.dumps({"a": {"b": 3}}, indent=1)
    assert [record["a"] for _, record in read(data.encode())] == [1, [2], {"b": 3}]


def test_a_value_that_is_no_object_is_damage():
    records = json_records(
        Input.of_bytes(b'[{"a": 1}, 17, {"a": 2}]'), Ledger(), msgspec.json.Decoder(dict).decode
    )
    with pytest.raises(InputError, match="record 2"):
        list(records)


def test_a_cut_compressed_file_is_one_fault():
    data = gzip.compress(json.dumps([{"id": i * i} for i in range(50_000)]).encode())
    ledger = Ledger(skip_bad=True)
    records = read(data[: len(data) * 9 // 10], ledger)
    assert 0 < len(records) < 50_000
    assert ledger.skipped == 1


@pytest.mark.parametrize("data", [b"[" * 100_000, b'{"a":' * 100_000])
def test_deep_nesting_is_refused(data):
    with pytest.raises(LimitError, match="64 levels"):
        read(data)


def test_an_endless_record_is_refused(monkeypatch):
    monkeypatch.setattr(module, "LONGEST_RECORD", 1 << 20)
    with pytest.raises(LimitError, match="1 MiB"):
        read(b'{"a": "' + b"x" * (3 << 20))


def test_a_large_array_on_one_line_is_never_held_whole():
    record = b'{"a": "' + b"x" * 4000 + b'"}'
    item = Input.of_bytes(b"[" + b",".join([record] * 10_000) + b"]")
    read(record)
    tracemalloc.start()
    count = sum(1 for _ in json_records(item, Ledger(), len))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000
    assert peak < item.size / 4
