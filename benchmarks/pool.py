"""Run experiments side by side, one thread each. Small models leave a card mostly idle, so several can share one."""

import json
import multiprocessing
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor, as_completed


def in_parallel(work, tasks, jobs):
    """Yields each task with its result, and prints it at once. A task that fails prints why, and the others go on."""
    os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        pending = {pool.submit(_timed, work, task): task for task in tasks}
        for done in as_completed(pending):
            if done.exception():
                traceback.print_exception(done.exception())
                continue
            result, seconds = done.result()
            print(*pending[done][1:], f"{seconds:.0f} s", json.dumps(result), file=sys.stderr, flush=True)
            yield pending[done], result


def _timed(work, task):
    started = time.monotonic()
    return work(*task), time.monotonic() - started
