"""The files of a project's folder that people read and fill in."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from ..._utils import arg, listed, warn
from ...exceptions import InputError
from ...io._write import check_outputs, open_output
from .._result import JobResult

DATABASE, SETTINGS = "project.sqlite", "settings.toml"
LABELS, SHEET = "labels.csv", "sheet.xlsx"
_OUTPUTS = {
    "delivered": LABELS,
    "labels": "leaderboard.csv",
    "workers": "workers.csv",
    "more_votes": "more_votes.csv",
    "report": "report.html",
}
# The sheet, and any copy that a spreadsheet or a browser saved beside it.
_SHEETS = re.compile(r"(?i)(copy of )?sheet([ _(.-].*)?\.(xlsx|csv|tsv)")


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclass(frozen=True)
class Folder:
    """Reads and writes only while the project's store is locked."""

    path: Path

    def check(self, inputs: list[Path], is_new: bool) -> None:
        """Refuse, before any work, to write over anything that is not the project's."""
        taken = [path.name for path in [*self._outputs(), *self._sheets()]]
        if is_new and taken:
            raise InputError(
                f"{self.path} is no project, and one would overwrite its "
                f"{listed(taken)}. Choose a new folder."
            )
        for path in self._outputs():
            if any(each.exists() and path.samefile(each) for each in inputs):
                raise InputError(
                    f"Each update writes {path} anew, so it is no input. Pass the "
                    "workers' own files, and keep them outside the project's folder."
                )
        check_outputs(inputs, [self.path / SETTINGS])

    def _outputs(self) -> list[Path]:
        return [p for name in _OUTPUTS.values() if (p := self.path / name).exists()]

    def edited_outputs(self, written: Collection[str]) -> list[Path]:
        """Return the outputs that someone has changed, and warn of them."""
        edited = [path for path in self._outputs() if _digest(path) not in written]
        if edited:
            warn(
                f"{listed(path.name for path in edited)} had been changed, and is kept "
                f"in filled/. To correct labels, pass them as {arg('answers')}."
            )
        return edited

    def sheets(self, written: Collection[str], votes: list[Path]) -> dict[Path, str]:
        """Return the digests of sheets that are not as written, the newest last."""
        for path in (paths := self._sheets()):
            if any(map(path.samefile, votes)):
                raise InputError(
                    f"{path} is named like the experts' sheet, which is read "
                    "unasked. Leave it out or, if it holds votes, rename it."
                )
        found = {path: _digest(path) for path in sorted(paths, key=os.path.getmtime)}
        return {path: digest for path, digest in found.items() if digest not in written}

    def _sheets(self) -> list[Path]:
        return [path for path in self.path.iterdir() if _SHEETS.fullmatch(path.name)]

    def keep(self, sheets: Iterable[object], update: int) -> None:
        """Copy the sheets that are files to where no update writes over them."""
        for sheet in sheets:
            if isinstance(sheet, Path) and sheet.is_file():
                (self.path / "filled").mkdir(exist_ok=True)
                name = f"{update:03}-{sheet.stem}-{_digest(sheet)[:6]}{sheet.suffix}"
                with open_output(self.path / "filled" / name) as file:
                    file.write(sheet.read_bytes())

    def write(
        self, result: JobResult, kept: list[Path], known: Collection[str]
    ) -> list[str]:
        """Replace the outputs and the `known` sheets. Return the new files' digests."""
        for path in [*self.path.glob(".*.partial*"), *kept]:  # The first are a kill's.
            path.unlink()
        paths = {name: self.path / file for name, file in _OUTPUTS.items()}
        if result.delivered is result.labels:
            del paths["labels"]
        if result.workers is None:
            del paths["workers"]
        result.write(**paths)
        for path in self._sheets():
            if _digest(path) in known:
                path.unlink()
        if not ((self.path / SHEET).exists() or result.review.empty):
            result.write(review=paths.setdefault("review", self.path / SHEET))
        return [*map(_digest, paths.values())]
