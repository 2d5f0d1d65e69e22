"""What `adapt` and `train` both do around their work."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from polygraft import team
from polygraft.core.errors import InputError
from polygraft.core.files import remove
from polygraft.core.progress import log
from polygraft.core.runs import Folder


@contextmanager
def claimed(run: Folder, identity: Mapping[str, object], dropped: str | Path) -> Iterator[bool]:
    """Hold the folder for this run, and say whether there is work left. `dropped` has what cleaning took."""
    with ExitStack() as lock:
        team.once(lock.enter_context, run.held())
        is_begun = team.agreed(run.work.exists())
        team.once(run.claim, identity)
        if is_finished := team.agreed(run.is_finished):
            team.once(remove, run.work)
        else:
            if is_begun:
                log.info("Going on with the run in %s", run.folder)
            team.once(partial(shutil.copytree, dirs_exist_ok=True), dropped, run.dropped)
        try:
            yield not is_finished
        except InputError:
            if team.leads() and not is_begun:
                run.give_up_if_idle()
            raise


class Stopwatch(dict[str, float]):
    """Seconds by phase."""

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self[phase] = round(time.monotonic() - started, 1)
        log.debug("%s took %.1f s", phase, self[phase])
