"""Aggregate votes that outgrow one machine, on Dask."""

from ._aggregate import aggregate
from ._connect import connect as connect
from ._folders import FolderVotes as FolderVotes
from ._folders import read_folders as read_folders
from ._partitions import PartitionedVotes

# The other names serve the packages below this one.
__all__ = ["PartitionedVotes", "aggregate"]
