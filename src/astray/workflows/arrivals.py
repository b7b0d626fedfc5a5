"""Routes in whatever form a caller has them, as batches that are put by."""

from collections.abc import Iterable, Iterator
from typing import Any

from astray.data.routes import Routes
from astray.errors import InputError
from astray.readers.inputs import is_path
from astray.readers.ledger import Ledger
from astray.readers.options import ReadOptions
from astray.readers.routes import RouteSource, account
from astray.workflows.intake import Batch, Intake
from astray.workflows.runner import Runner


def arriving(
    routes: Any, options: ReadOptions, runner: Runner, intake: Intake
) -> tuple[Ledger, Iterator[Batch]]:
    """The account of the reading, complete once the batches have all come, and at least one batch."""
    items = as_items(routes)
    if isinstance(items, list) and items and all(is_path(item) for item in items):
        items = [RouteSource(items, options)]
    ledger = Ledger(options.skip_bad)

    def batches() -> Iterator[Batch]:
        for item in items:
            source = RouteSource(item, options) if is_path(item) else item
            if isinstance(source, RouteSource):
                source.ledger = source.new_ledger()
                yield from runner.read(source, intake, source.ledger)
                ledger.add(source.ledger)
            else:
                held = _held(source)
                account(held, ledger)
                yield from intake.take([held])
        if not ledger.records:
            raise InputError(f"The input holds no routes: {'; '.join(ledger.describe('routes'))}.")

    return ledger, batches()


def as_items(routes: Any) -> Iterable[Any]:
    """One or several of the things that hold routes, as several."""
    if isinstance(routes, list | tuple):
        return (
            [Routes.from_hops(routes)]
            if routes and isinstance(routes[0], list | tuple | set)
            else list(routes)
        )
    single = is_path(routes) or isinstance(routes, Routes | RouteSource) or hasattr(routes, "shape")
    return routes if isinstance(routes, Iterable) and not single else [routes]


def _held(item: Any) -> Routes:
    if isinstance(item, Routes):
        return item
    if not hasattr(item, "shape"):
        raise InputError(
            f"Routes are files, Routes, a data frame or a 0/1 matrix, not {type(item).__name__}."
        )
    columns = {str(name).lower() for name in getattr(item, "columns", ())}
    return Routes.from_frame(item) if "hops" in columns else Routes.from_matrix(item)
