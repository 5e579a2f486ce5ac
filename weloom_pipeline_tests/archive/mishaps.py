"""Run WeLoom's work in a process of its own, which is killed partway or may not grow a file."""

import itertools
import multiprocessing
import os
import signal
import sys

from weloom_pipeline.archive.forgetting import finish_forgetting

# A server that has imported everything once starts each process in milliseconds.
if "forkserver" in multiprocessing.get_all_start_methods():
    PROCESSES = multiprocessing.get_context("forkserver")
    PROCESSES.set_forkserver_preload(
        [__name__, "weloom_pipeline_tests.support.home", "weloom_pipeline.archive.removal"]
    )
else:
    PROCESSES = multiprocessing.get_context("spawn")


def build(home):
    """What the graph's assets do."""
    finish_forgetting(home.settings)
    home.build()


def _run(work, arguments, last_call, largest_file, calls):
    counter = itertools.count(1)

    def count(frame, event, _):
        if event == "call" and "weloom_pipeline" + os.sep in frame.f_code.co_filename and next(counter) == last_call:
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    if largest_file:
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        sys.stderr = None
    sys.setprofile(count)
    work(*arguments)
    calls.value = next(counter)


def run_apart(work, *arguments, killed_at=None, largest_file=None):
    """Returns how many calls into WeLoom the work took, or 0 if it did not end well. `killed_at` counts the same."""
    calls = PROCESSES.Value("q", 0, lock=False)
    process = PROCESSES.Process(target=_run, args=(work, arguments, killed_at, largest_file, calls))
    process.start()
    process.join()
    return calls.value
