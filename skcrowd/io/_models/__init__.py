"""Model files: fitted models as data, so that opening one runs no code from it."""

from ._file import ModelFile, load_model, model_bytes, read_model_file, save_model

__all__ = ["ModelFile", "load_model", "model_bytes", "read_model_file", "save_model"]
