"""Connect to a Dask cluster, or start one."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from dask.distributed import Client, KilledWorker, LocalCluster

from .._utils import quoted
from ..exceptions import InputError

_CONNECT_SECONDS = 10


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Run the block on the cluster at an address, or on a new one for "local"."""
    with ExitStack() as stack:
        cluster: LocalCluster | str = address
        if address == "local":
            cluster = stack.enter_context(
                LocalCluster(
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                    threads_per_worker=1,
                    silence_logs=logging.CRITICAL,
                )
            )
        try:
            stack.enter_context(Client(cluster, timeout=_CONNECT_SECONDS))
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {quoted(address)}. Pass an address such "
                "as tcp://host:8786, or 'local' to start one here."
            ) from None
        try:
            yield
        except KilledWorker:
            raise InputError(
                "Dask workers died again and again, most likely out of memory. Split "
                "the votes into smaller files."
            ) from None
