"""Aggregate votes that outgrow one machine, on Dask."""

from ._aggregate import aggregate
from ._partitions import PartitionedVotes

__all__ = ["PartitionedVotes", "aggregate"]
