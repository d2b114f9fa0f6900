"""Aggregate votes that outgrow one machine, on Dask."""

from ._aggregate import aggregate

__all__ = ["aggregate"]
