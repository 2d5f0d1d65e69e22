"""The folder that a run writes. One command at a time may hold it, and only for the run that began there."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from polygraft.core.errors import InputError
from polygraft.core.files import PARTIAL, remove, write_text
from polygraft.core.recipe import read_stored
from polygraft.core.results import REPORT_FORMAT, Report
from polygraft.core.training import TrainingReport

RUN_FORMAT = 1
LOCK = ".lock"


class Claim(BaseModel):
    """`run.json`."""

    format: int = RUN_FORMAT
    identity: dict[str, object]


class Origin(BaseModel):
    """What any `report.json` says of itself."""

    command: str = "adapt"


@dataclass(frozen=True)
class Folder:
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
    def result(self) -> Path:
        return self.plugin if self.plugin.is_dir() else self.model

    @property
    def page(self) -> Path:
        return self.folder / "report.html"

    @property
    def recipe(self) -> Path:
        return self.folder / "recipe.yaml"

    @property
    def dropped(self) -> Path:
        """The pairs that cleaning took."""
        return self.folder / "dropped"

    @property
    def work(self) -> Path:
        """Checkpoints and rehearsal text, until the run is finished."""
        return self.folder / "work"

    @property
    def is_finished(self) -> bool:
        return self._report.exists()

    @property
    def command(self) -> str | None:
        """Which one finished a run here."""
        return read_stored(self._report, Origin, REPORT_FORMAT).command if self.is_finished else None

    @property
    def claimed(self) -> dict[str, object]:
        """The identity of the run that began here."""
        return read_stored(self._identity, Claim, RUN_FORMAT).identity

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
            write_text(self._identity, Claim(identity=dict(identity)).model_dump_json(indent=2))
        if changed := [key for key, value in self.claimed.items() if identity.get(key) != value]:
            state = "a finished" if self.is_finished else "an unfinished"
            raise InputError(
                f"'{self.folder}' holds {state} run that differs in: {', '.join(changed)}. "
                "Repeat the command that began it, or give another --out."
            )

    def give_up_if_idle(self) -> None:
        """A run that was refused before it trained may begin again with other settings."""
        if not self.is_finished and not any(self.work.rglob("*.pt")):
            for path in (self.work, self.dropped, self.recipe, self._identity):
                remove(path)

    def finish(self, report: BaseModel) -> None:
        """`report.json` comes last: it is what marks a run as finished."""
        write_text(self._report, report.model_dump_json(indent=2))
        remove(self.work)

    @property
    def _report(self) -> Path:
        return self.folder / "report.json"

    @property
    def _identity(self) -> Path:
        return self.folder / "run.json"


class Run(Folder):
    """Of `adapt`."""

    @cached_property
    def report(self) -> Report:
        return read_stored(self._report, Report, REPORT_FORMAT)

    @property
    def memory(self) -> Path:
        """Samples of what this run and earlier ones taught, for a later run to keep."""
        return self.folder / "memory"

    @property
    def translations(self) -> Path:
        """What the report's scores were computed from."""
        return self.folder / "translations"


class TrainingRun(Folder):
    @cached_property
    def report(self) -> TrainingReport:
        return read_stored(self._report, TrainingReport, REPORT_FORMAT)
