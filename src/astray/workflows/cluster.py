"""The steps of a scan on Dask workers.

Batches wait in a scratch folder that every worker sees, so a step holds nothing that a dead worker could take
with it: Dask runs it again elsewhere.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from astray import __version__
from astray.errors import AstrayError, InputError, import_extra
from astray.progress import track
from astray.readers.ledger import Ledger
from astray.readers.routes import Part, RouteSource
from astray.store import codec
from astray.workers import in_order
from astray.workflows.intake import Batch, Intake
from astray.workflows.runner import Runner, collected
from astray.workflows.scratch import Scratch

distributed = import_extra("distributed", "cluster", "Running on a cluster")

Result = TypeVar("Result")
CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """The client itself, or for an address a client that lasts as long as the block."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Check that it is running."
        ) from error
    with client:
        yield client


class ClusterRunner(Runner):
    """Runs steps on the workers of a Dask client."""

    remote = True

    def __init__(self, scratch: Scratch, client: Any) -> None:
        super().__init__(scratch)
        scratch.room = 0
        self._client = client
        self._await_worker()
        self._threads = sum(client.nthreads().values())
        try:
            found = client.run(_worker_version, str(scratch.folder))
        except ImportError as error:
            raise AstrayError(f"A worker lacks astray or a library of it ({error}).") from error
        for worker, version in found.items():
            if version is None:
                raise InputError(
                    f"The worker {worker} cannot see {scratch.folder.parent}. "
                    "Name a folder that all the machines share with --scratch."
                )
            if version != __version__:
                raise AstrayError(f"The worker {worker} has astray {version}, and this is {__version__}.")

    def share(self, value: Any) -> Any:
        path = self.scratch.new_path(".shared")
        path.write_bytes(codec.encode(value))
        return self._client.submit(_load, path, type(value), pure=False)

    def map(self, step: Callable[..., Result], items: Iterable[Any], *shared: Any) -> Iterator[Result]:
        def submit(item: Any) -> Any:
            return self._client.submit(step, item, *shared, pure=False)

        return in_order(submit, items, 3 * self._threads, self._result)

    def read(self, source: RouteSource, intake: Intake, ledger: Ledger) -> Iterator[Batch]:
        parts = source.parts(self._threads)
        results = self.map(_read, (part.detached() for part in parts), intake)
        return collected(track(results, "Reading", len(parts)), ledger)

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=CONNECT_SECONDS)
            except TimeoutError:
                self._await_worker()
            except distributed.KilledWorker as error:
                raise AstrayError(
                    "One step killed several workers in turn. Give them more memory."
                ) from error
            except (distributed.client.FutureCancelledError, distributed.comm.CommClosedError) as error:
                raise AstrayError("The connection to the Dask scheduler was lost.") from error

    def _await_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise AstrayError(
                f"The cluster has had no worker for {WORKER_SECONDS} seconds. Start `dask worker ADDRESS`."
            ) from error


def _worker_version(scratch: str) -> str | None:
    return __version__ if Path(scratch).is_dir() else None


def _load(path: Path, kind: type[Result]) -> Result:
    return codec.decode(path.read_bytes(), kind)


def _read(part: Part, intake: Intake) -> tuple[list[Batch], Ledger]:
    for item in part.inputs:
        if item.path and not Path(item.path).is_file():
            raise InputError(
                f"The worker {distributed.get_worker().address} cannot see {item.path}. "
                "Every worker needs the input at the same path."
            )
    return intake.read(part)
