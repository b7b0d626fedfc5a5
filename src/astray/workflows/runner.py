"""Where the steps of a scan run. This is the local cores; `cluster` puts the same steps on Dask workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from astray.progress import track
from astray.readers.ledger import Ledger
from astray.readers.routes import RouteSource
from astray.store.folder import Place
from astray.workers import on_processes, on_threads
from astray.workflows.intake import Batch, Intake
from astray.workflows.scratch import Scratch

Result = TypeVar("Result")


class Runner:
    """Runs steps on threads, and slow readers in processes."""

    remote = False

    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch

    def share(self, value: Any) -> Any:
        """A large value made ready to be an argument of many steps."""
        return value

    def map(self, step: Callable[..., Result], items: Iterable[Any], *shared: Any) -> Iterator[Result]:
        """`step(item, *shared)` for each item, in order."""
        return on_threads(lambda item: step(item, *shared), items)

    def read(self, source: RouteSource, intake: Intake, ledger: Ledger) -> Iterator[Batch]:
        """The source's batches in order, as they are put by."""
        parts = source.parts()
        if source.worth_processes:
            results = on_processes(partial(Intake.read, intake), parts)
            yield from collected(track(results, "Reading", len(parts)), ledger)
        else:
            batches = (batch for part in parts for batch in part.batches(ledger))
            yield from intake.take(track(batches, "Reading"))


def collected(results: Iterable[tuple[list[Batch], Ledger]], ledger: Ledger) -> Iterator[Batch]:
    """The batches of parts that were read elsewhere, their accounts added to ours."""
    for batches, read in results:
        ledger.add(read)
        yield from batches


@contextmanager
def runner_for(scheduler: Any, scratch: Place | None) -> Iterator[Runner]:
    """The runner on this Dask client or scheduler address, or on the local cores if it is None."""
    if scheduler is None:
        yield Runner(Scratch.new(scratch))
        return
    from astray.workflows.cluster import ClusterRunner, connected

    with connected(scheduler) as client:
        yield ClusterRunner(Scratch.new(scratch), client)
