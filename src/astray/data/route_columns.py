"""From a table of routes as people make them to the columns of `Routes`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from astray.data.addresses import MAYBE_RESPELT, canonical
from astray.data.cells import Complain, Fault, NumberColumn, coded, without_faults
from astray.data.hops import SILENT, canonical_hops, escape_all, unescape_all
from astray.data.labels import as_labels
from astray.data.times import TimeColumn, time_cells
from astray.errors import InputError

TIME_NAMES = "time timestamp datetime ts unixtime epoch timeutc starttime createdat when date day"
SYNONYMS = {
    "hops": "hops hoplist hopips path aspath route routers traceroute trace",
    "time": TIME_NAMES,
    "date": "date day",
    "source": "source src probe probeid prbid vantage vantagepoint vp monitor peer peerip from srcip "
    "sourceip srcaddr",
    "target": "target dst destination dest prefix to dstname dstip destip destinationip targetip dstaddr",
    "kind": "kind",
    "family": "family af",
    "protocol": "protocol proto",
    "address": "address",
    "rtt": "rtt rttms",
    "reached": "reached",
    "rib": "rib",
    "path_id": "pathid",
}
KINDS = ("trace", "announce", "withdraw", "set")

_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0"), False
)
_WORDS: dict[str, tuple[dict[str, object], str]] = {
    "kind": ({kind: kind for kind in KINDS} | {"a": "announce", "w": "withdraw"}, ", ".join(KINDS)),
    "family": ({"4": 4, "6": 6, "ipv4": 4, "ipv6": 6}, "4, 6"),
    "reached": (dict(_TRUTH), "true, false"),
    "rib": (dict(_TRUTH), "true, false"),
}
_NOT_KNOWN = ["", "na", "n/a", "nan", "null", "none", "-", "*"]
_IPV4, _IPV6 = (
    r"(?:^|[ |])\d+\.\d+\.\d+\.\d+(?:$|[ |/])",
    r"(?:^|[ |])[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*(?:$|[ |/])",
)
_OTHER_SEPARATORS = [rf"\s*(?:{separator})\s*" for separator in (",", ";", "-+>|=>|→|>")]
_ASDOT = re.compile(r"(?<![^ |])([0-9]{1,5})\.([0-9]{1,5})(?![^ |])")
_SAMPLE = 200


@dataclass
class RouteColumns:
    """Tidies a table whose columns are named as in `SYNONYMS`, a piece at a time."""

    clock: TimeColumn = field(default_factory=TimeColumn)
    numbers: NumberColumn = field(default_factory=NumberColumn)

    def tidy(self, frame: pl.DataFrame, complain: Complain, name_row: Callable[[int], str]) -> pl.DataFrame:
        """The rows with canonical values, less those that are wrong. `frame` has a `LINE` column."""
        if nested := [name for name, dtype in frame.schema.items() if dtype.is_nested() and name != "hops"]:
            raise InputError(f"{name_row(0)}: the column `{nested[0]}` cannot hold lists or records.")
        read, faults = self._values(frame, name_row)
        frame = without_faults(frame.with_columns(**read), faults, complain)
        kinds = (
            frame["kind"].fill_null("trace")
            if "kind" in frame
            else pl.repeat("trace", len(frame), eager=True)
        )
        hops = canonical_hops(_hop_text(frame["hops"], as_written="kind" in frame))
        if (bgp := kinds.is_in(["announce", "withdraw"])).any():
            hops = _each_distinct(hops, _as_paths).zip_with(bgp, hops)
        frame = frame.with_columns(hops=hops, kind=kinds)
        targets = frame.get_column("target", default=pl.repeat(None, len(frame), dtype=pl.String, eager=True))
        if (untold := targets.is_null() & (kinds == "trace")).any():
            targets = _each_distinct(hops, _last_hops).zip_with(untold, targets)
        frame = frame.with_columns(target=targets)
        return frame if "family" in frame else frame.with_columns(family=_families(frame))

    def _values(
        self, frame: pl.DataFrame, name_row: Callable[[int], str]
    ) -> tuple[dict[str, pl.Series], list[Fault]]:
        labels = (name for name in ("source", "target", "address") if name in frame)
        read = {name: _each_distinct(as_labels(frame[name]), _respelt) for name in labels}
        faults: list[Fault] = []
        if "protocol" in frame:
            read["protocol"] = as_labels(frame["protocol"]).str.to_lowercase()
        if "time" in frame:
            cells = time_cells(frame)
            read["time"] = self.clock.read(cells, name_row)
            faults.append((read["time"].is_null() & cells.is_not_null(), cells, '"{}" is not a time'))
        for name in (name for name in _WORDS if name in frame):
            read[name], wrong = _of_words(frame[name], _WORDS[name][0])
            faults.append((wrong, frame[name], f'the {name} "{{}}" is not one of: {_WORDS[name][1]}'))
        for name, most in (("rtt", 1e30), ("path_id", 2**32 - 1)):
            if name in frame:
                read[name] = values = self.numbers.read(frame[name]).fill_nan(None)
                wrong = ~values.is_between(-most * (name == "rtt"), most).fill_null(False) & _is_told(
                    frame[name]
                )
                faults.append((wrong, frame[name], f'the {name} "{{}}" is not a number within range'))
        return read, faults


def _each_distinct(values: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    codes, given = coded(values)
    changed = change(given)
    return values if changed.dtype == given.dtype and changed.equals(given) else changed.gather(codes)


def _is_told(cells: pl.Series) -> pl.Series:
    return _each_distinct(
        cells, lambda some: ~as_labels(some).str.to_lowercase().fill_null("").is_in(_NOT_KNOWN)
    )


def _of_words(cells: pl.Series, meanings: dict[str, object]) -> tuple[pl.Series, pl.Series]:
    """What each cell means, and which cells are neither blank nor known."""
    values = _each_distinct(
        cells, lambda some: as_labels(some).str.to_lowercase().replace_strict(meanings, default=None)
    )
    return values, values.is_null() & _is_told(cells)


def _respelt(labels: pl.Series) -> pl.Series:
    if not len(suspects := labels.str.contains(MAYBE_RESPELT).arg_true()):
        return labels
    parts = (label.partition("/") for label in labels.gather(suspects))
    return labels.clone().scatter(
        suspects, [canonical(address) + slash + size for address, slash, size in parts]
    )


def _hop_text(hops: pl.Series, *, as_written: bool) -> pl.Series:
    """`hops` strings from lists, from printed lists, or from text with commas or arrows between hops."""
    if isinstance(hops.dtype, pl.List | pl.Array):
        return _joined(hops.arr.to_list() if isinstance(hops.dtype, pl.Array) else hops)
    if hops.dtype.is_nested():
        raise InputError("The column `hops` holds records. Give each route as text, or as a list of labels.")
    hops = as_labels(hops)
    sample = hops.drop_nulls().head(_SAMPLE)
    if 2 * sample.str.contains(r"""^\[(?:\s*['"]|[^\]]*,|\]).*\]$""").sum() > len(sample):
        bare = hops.str.replace_all(r"""([\[,]\s*)(?:None|null|nan|''|"")""", "${1}*")
        return bare.str.replace_all(r"""[\[\]'",]""", " ")
    for separator in [] if as_written else _OTHER_SEPARATORS:
        parted = sample.str.contains(separator) & ~sample.str.replace_all(separator, "").str.contains(r"\s")
        if 2 * parted.sum() > len(sample):
            return hops.str.replace_all(separator, " ")
    return hops


def _joined(hops: pl.Series) -> pl.Series:
    """A list of hops as text. A hop is a label, null if silent, or a list of responders."""
    try:
        nested = hops.dtype.inner.is_nested()  # type: ignore[attr-defined]
        lists = hops.cast(pl.List(pl.List(pl.String)) if nested else pl.List(pl.String))
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"The column `hops` cannot be read as lists of labels: it is {hops.dtype}."
        ) from error
    label = pl.when(pl.element() != SILENT).then(escaped(pl.element()))
    hop = pl.element().list.eval(label).list.join("|") if nested else label
    return lists.list.eval(pl.when(hop != "").then(hop).otherwise(pl.lit(SILENT))).list.join(" ")


def escaped(labels: pl.Expr) -> pl.Expr:
    """Labels as they stand in `hops`, any white space in them being a space."""
    return labels.str.replace_all(r"[^\S ]", " ").map_batches(escape_all, pl.String, is_elementwise=True)


def _as_paths(hops: pl.Series) -> pl.Series:
    """Plain AS numbers, with prepending collapsed."""
    if hops.str.contains(r"[{Aa]").any():
        plain = hops.str.replace_all(r"(?i)\bAS(\d)", "$1")
        hops = canonical_hops(plain.str.replace_all(r"(\d), ?(\d)", "$1|$2").str.replace_all(r"[{}]", ""))
    if len(dotted := hops.str.contains(".", literal=True).arg_true()):
        plain_numbers = [_ASDOT.sub(_undotted, path) for path in hops.gather(dotted)]
        hops = hops.clone().scatter(dotted, plain_numbers)
    hop = pl.element()
    return hops.str.split(" ").list.eval(hop.filter(hop.ne_missing(hop.shift()))).list.join(" ")


def _undotted(asdot: re.Match[str]) -> str:
    return str(int(asdot[1]) * 65_536 + int(asdot[2]))


def _last_hops(hops: pl.Series) -> pl.Series:
    return unescape_all(hops.str.strip_chars_end("* ").str.extract(r"([^ |]+)$"))


def _families(frame: pl.DataFrame) -> pl.Series:
    """The address family, by the first of the address, the target and the hops that shows one."""
    families = pl.repeat(None, frame.height, dtype=pl.Int8, eager=True)
    for name in ("address", "target", "hops"):
        if name in frame and families.has_nulls():
            families = families.fill_null(_each_distinct(frame[name], _family))
    return families.zip_with(frame["kind"] != "set", families.clear(len(families)))


def _family(texts: pl.Series) -> pl.Series:
    family = pl.when(texts.str.contains(_IPV6)).then(6).when(texts.str.contains(_IPV4)).then(4)
    return pl.select(family.cast(pl.Int8)).to_series()
