"""Worker processes on this machine."""

import logging

import dask
from distributed import LocalCluster

# What feeds Dask's dashboard takes a tenth of the cores that the workers need.
_IDLE = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.scheduler.work-stealing": False,
}


def local_cluster(n_workers: int) -> LocalCluster:
    """Quiet one-thread workers on loopback, on ports that nobody else wants."""
    with dask.config.set(_IDLE):
        return LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            # With no address Dask still takes port 8787, where the user's own cluster may be.
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            memory_limit=0,
        )
