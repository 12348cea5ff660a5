"""A real cluster of two worker processes on loopback."""

import logging

import dask
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
        local_directory=tmp_path_factory.mktemp("workers"),
    )
    with dask.config.set({"dataframe.convert-string": False}), cluster, Client(cluster) as client:
        yield client
