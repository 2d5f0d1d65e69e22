"""The folder that a run writes. One command at a time may hold it, and only for the run that began there."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from polygraft.core.errors import InputError
from polygraft.core.files import PARTIAL, remove, write_text
from polygraft.core.recipe import check_format
from polygraft.core.results import REPORT_FORMAT, Report

RUN_FORMAT = 1
LOCK = ".lock"


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def model(self) -> Path:
        """The stock checkpoint, with its tokenizer and model card."""
        return self.folder / "model"

    @property
    def plugin(self) -> Path:
        """What a run has in place of `model` if its result is not a stock checkpoint."""
        return self.folder / "plugin"

    @property
    def page(self) -> Path:
        return self.folder / "report.html"

    @property
    def recipe(self) -> Path:
        return self.folder / "recipe.yaml"

    @property
    def memory(self) -> Path:
        """Samples of what this run and earlier ones taught, for a later run to keep."""
        return self.folder / "memory"

    @property
    def translations(self) -> Path:
        """What the report's scores were computed from."""
        return self.folder / "translations"

    @property
    def work(self) -> Path:
        """Checkpoints and rehearsal text, until the run is finished."""
        return self.folder / "work"

    @property
    def is_finished(self) -> bool:
        return self._report.exists()

    @cached_property
    def report(self) -> Report:
        stored = json.loads(self._report.read_bytes())
        check_format(stored.get("format"), REPORT_FORMAT, self._report)
        return Report.model_validate(stored)

    def check_usable(self) -> None:
        """Refuse a folder that holds anything but a run."""
        if self.folder.exists() and not self._identity.exists():
            others = self.folder.iterdir() if self.folder.is_dir() else [self.folder]
            if any(not path.name.startswith((LOCK, PARTIAL)) for path in others):
                raise InputError(f"'{self.folder}' is in use and is not a run. Give --out a new or empty folder.")

    @contextmanager
    def held(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another command is writing '{self.folder}'. Wait, or give another --out.") from None
        with lock:
            for leftover in list(self.folder.rglob(f"{PARTIAL}*")):
                remove(leftover)
            yield

    def claim(self, identity: Mapping[str, object]) -> None:
        """Record the settings and data of a new run, or insist that they are those of the run that began here."""
        if not self._identity.exists():
            write_text(self._identity, json.dumps({"format": RUN_FORMAT, "identity": identity}, indent=2))
        stored = json.loads(self._identity.read_bytes())
        check_format(stored["format"], RUN_FORMAT, self._identity)
        if changed := [key for key, value in stored["identity"].items() if identity.get(key) != value]:
            state = "a finished" if self.is_finished else "an unfinished"
            raise InputError(
                f"'{self.folder}' holds {state} run that differs in: {', '.join(changed)}. "
                "Repeat the command that began it, or give another --out."
            )

    def finish(self, report: Report) -> None:
        """`report.json` comes last: it is what marks a run as finished."""
        write_text(self._report, report.model_dump_json(indent=2))
        remove(self.work)

    @property
    def _report(self) -> Path:
        return self.folder / "report.json"

    @property
    def _identity(self) -> Path:
        return self.folder / "run.json"
