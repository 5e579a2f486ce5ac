"""Run one Dagster job at a time beside the server, and keep its progress for whoever asks."""

import logging
import threading
from pathlib import Path
from typing import Literal

from msgspec import Struct, convert

from weloom_pipeline.archive.overview import Rejection
from weloom_pipeline.archive.uploads import accept_batch
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.pending import offered_files, rejected_files
from weloom_pipeline.store.record import opened

JobName = Literal["build", "analyze"]


class Job(Struct):
    name: JobName
    state: Literal["running", "done", "failed"] = "running"
    task: str = "Starting"
    done: int = 0
    total: int = 1
    new: int = 0
    duplicate: int = 0
    rejected_files: list[Rejection] = []
    error: str | None = None

    def report(self, task: str, done: int, total: int) -> None:
        self.task, self.done, self.total = task, done, total


class Runner:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.latest: Job | None = None
        self._starting = threading.Lock()

    def start(self, name: JobName, batch: str | None) -> Job:
        with self._starting:
            if self.latest and self.latest.state == "running":
                raise WeLoomError("A job is running already. Try again when it has finished.")
            if batch and name != "build":
                raise WeLoomError("Only a build reads uploads. Leave the batch out, or name the build.")
            paths = [accept_batch(self.settings, batch)] if batch else []
            self.latest = job = Job(name)
        # Stopping the server need not wait: a job that is cut off loses nothing, and the next one does its work.
        threading.Thread(target=self._run, args=[job, paths], daemon=True).start()
        return job

    def _run(self, job: Job, paths: list[Path]) -> None:
        try:
            self._work(job, paths)
            job.state = "done"
        except (WeLoomError, OSError) as error:
            job.error, job.state = str(error), "failed"
        except Exception:
            logging.getLogger(__name__).exception("The %s job failed", job.name)
            job.error, job.state = "Something went wrong. The server's terminal and `weloom ui` say what.", "failed"

    def _work(self, job: Job, paths: list[Path]) -> None:
        from weloom_pipeline.defs.instance import run_job

        if job.name == "analyze":
            run_job(self.settings, "analyze", progress=job.report)
            return
        figures = run_job(self.settings, "build", {"raw_sessions": {"paths": list(map(str, paths))}}, job.report)
        merged = figures.get("raw_messages", {})
        job.new, job.duplicate = merged.get("new", 0), merged.get("dropped: duplicate", 0)
        with opened(self.settings.db_path) as db:
            job.rejected_files = convert(rejected_files(db, offered_files(self.settings, paths)), list[Rejection])
