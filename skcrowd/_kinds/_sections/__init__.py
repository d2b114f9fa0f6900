"""The sections that describe a run."""
