"""Training on a Dask cluster, for data that no one machine holds. Needs the extra `distributed`."""

from importlib.util import find_spec

if find_spec("distributed") is None:
    raise ImportError('Training on a cluster needs Dask. Install it: pip install ".[distributed]"')

from maxmargin.distributed._cluster import ClusterLost
from maxmargin.distributed._training import fit

__all__ = ["ClusterLost", "fit"]
