"""The command line's connection to a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any

from likewise.errors import InputError

LOCAL = "local"
_SETTINGS = {
    "dataframe.convert-string": False,
    # A fitted model travels in the task graph, where the scheduler can hand it out again if a worker dies.
    "distributed.admin.large-graph-warning-threshold": "4GB",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.comm.timeouts.connect": "10s",
}


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Meanwhile Dask's work goes to the scheduler at `address`, or to one worker a core on this machine."""
    try:
        import dask
        import distributed
    except ImportError as error:
        raise InputError("--cluster needs Dask. Install likewise with its extra: likewise[cluster].") from error

    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        scheduler = _local_cluster(stack) if address == LOCAL else address
        try:
            stack.enter_context(distributed.Client(scheduler))
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` printed, "
                f"such as tcp://HOST:8786, or --cluster {LOCAL}."
            ) from error
        try:
            yield
        except distributed.KilledWorker as error:
            raise InputError(
                "Workers kept dying on the same part, most likely for lack of memory. "
                "Give them more, or cut the table into smaller parts."
            ) from error


def _local_cluster(stack: ExitStack) -> Any:
    """Workers run whatever they are sent, so they listen on loopback alone, behind keys made for this run."""
    from distributed import LocalCluster

    scratch = stack.enter_context(TemporaryDirectory(prefix="likewise-", ignore_cleanup_errors=True))
    cluster = LocalCluster(
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
        local_directory=scratch,
    )
    return stack.enter_context(cluster)
