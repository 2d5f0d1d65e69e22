"""What a run passes on to the next one, which has to keep what it taught."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from polygraft.api.lessons import Lesson
from polygraft.core.files import remove, whole, write_text
from polygraft.core.languages import Direction, directions
from polygraft.core.runs import Run
from polygraft.data.reading import read
from polygraft.data.writing import write_pairs
from polygraft.evaluation.exposure import TAUGHT
from polygraft.models.families import Family

REMEMBERED = 5000  # pairs of each bitext


@dataclass(frozen=True)
class Memory:
    taught: list[Direction] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    first_base: str | None = None

    @classmethod
    def of(cls, family: Family, checkpoint: Path) -> "Memory":
        taught = directions(getattr(family.config, TAUGHT, []))
        run = Run(checkpoint.parent)
        if checkpoint != run.model or not run.memory.is_dir():
            return cls(taught)
        about = json.loads((run.memory / "memory.json").read_bytes())
        lessons = [
            Lesson(*(read(path, Direction.parse(written)) for path in _files(run.memory, number)))
            for number, written in enumerate(about["lessons"])
        ]
        return cls(taught, lessons, about["first_base"])

    def save(self, folder: Path, base: str, new: Sequence[Lesson]) -> None:
        lessons = [*self.lessons, *new]
        remove(folder)
        with whole(folder) as scratch:
            for number, lesson in enumerate(lessons):
                parts = lesson.training.sample(REMEMBERED, 0), lesson.validation
                for path, part in zip(_files(scratch, number), parts, strict=True):
                    write_pairs(path, part)
            about = {"first_base": self.first_base or base, "lessons": [str(lesson.direction) for lesson in lessons]}
            write_text(scratch / "memory.json", json.dumps(about, indent=2))


def _files(folder: Path, number: int) -> tuple[Path, Path]:
    return folder / f"lesson-{number}-training.jsonl", folder / f"lesson-{number}-validation.jsonl"
