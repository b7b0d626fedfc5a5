"""`astray convert`: any route format to a tidy table."""

from pathlib import Path
from typing import Any

import polars as pl

from astray.errors import InputError
from astray.readers.ledger import Ledger
from astray.readers.lists import Listed
from astray.readers.options import ReadOptions
from astray.readers.tabular.route_table import WRITTEN_BY_ASTRAY
from astray.store.folder import Place, new_file
from astray.store.tables import write_csv
from astray.workflows.arrivals import arriving
from astray.workflows.intake import Intake
from astray.workflows.runner import Runner
from astray.workflows.scratch import Scratch
from astray.workflows.view import View

_ALWAYS = ["time", "source", "target", "hops", "kind"]


def convert(
    routes: Any,
    output: Place,
    *,
    by: str | None = None,
    ip2as: Place | None = None,
    routers: Listed = None,
    **reading: Any,
) -> Ledger:
    """Write the routes as one `.csv` or `.parquet` table that scans as they do, and give their account."""
    suffix = Path(output).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"{output}: the table's name must end in .csv or .parquet.")
    runner = Runner(Scratch.new())
    intake = Intake(View.of(by, ip2as, routers, None), runner.scratch)
    ledger, batches = arriving(routes, ReadOptions.of(**reading), runner, intake)
    table = pl.concat([batch.kept.lazy() for batch in batches]).drop("file", "record")
    used = table.select(pl.exclude(_ALWAYS).count()).collect(engine="streaming").row(0, named=True)
    table = table.select(*_ALWAYS, *(name for name, count in used.items() if count))
    with new_file(output, ledger.paths) as fresh:
        if suffix == ".csv":
            write_csv(table, fresh)
        else:
            table.sink_parquet(fresh, metadata=WRITTEN_BY_ASTRAY)
    return ledger
