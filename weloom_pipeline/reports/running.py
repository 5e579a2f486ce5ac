"""Keep the model busy with the calls of many reports, and save each note as it arrives."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.outcomes import Skip, Stop
from weloom_pipeline.llm.pacing import Pace
from weloom_pipeline.progress import Progress
from weloom_pipeline.reports.asking import Question
from weloom_pipeline.reports.calls import Call
from weloom_pipeline.reports.notes import Note, save_note, settled_sizes
from weloom_pipeline.reports.planning import Outline, Planner
from weloom_pipeline.settings import Settings

# Fewer than the failures in a row at which the client stops, so that one bad chat cannot end the run.
_UNPROVEN_CALLS = 4


def report_client(settings: Settings) -> ModelClient:
    pace = settings.report
    return ModelClient(settings, Pace(pace.concurrency, pace.rpm_limit, pace.request_jitter))


@dataclass(eq=False)
class _Job:
    """The calls left for one report."""

    outline: Outline
    ready: deque[Call] = field(default_factory=deque)
    parents: dict[str, Call] = field(default_factory=dict)
    needs: dict[str, int] = field(default_factory=dict)
    """For each call not yet answered, how many of its children are not."""
    in_flight: int = 0
    has_succeeded: bool = False
    failure: str | None = None

    def add(self, call: Call) -> None:
        waited_for = [child for child in call.children if child.key in self.needs]
        self.parents |= {child.key: call for child in waited_for}
        self.needs[call.key] = len(waited_for)
        if not waited_for:
            self.ready.append(call)

    def answered(self, call: Call) -> None:
        self.has_succeeded = True
        del self.needs[call.key]
        if parent := self.parents.get(call.key):
            self.needs[parent.key] -= 1
            if not self.needs[parent.key]:
                self.ready.appendleft(parent)

    @property
    def can_start(self) -> bool:
        return bool(self.ready) and not self.failure and (self.has_succeeded or self.in_flight < _UNPROVEN_CALLS)


def run_calls(
    planner: Planner, client: ModelClient, outlines: Sequence[Outline], task: str, progress: Progress
) -> Iterator[tuple[Outline, str | None]]:
    """Yield each report once its notes are saved, or with the cause of its failure. A `Stop` ends them all."""
    settled, jobs = settled_sizes(planner.db), []
    for outline in outlines:
        job = _Job(outline)
        for call in outline.root.pending(settled) if outline.root else ():
            job.add(call)
        if job.needs:
            jobs.append(job)
        else:
            yield outline, None
    # Reports take turns, so that small ones finish early and a huge one has every slot at the end.
    turns, queued = deque(jobs), set(jobs)
    flying: dict[Future[Note], tuple[_Job, Call]] = {}
    total, done, stop = sum(len(job.needs) for job in jobs), 0, None
    # A thread that is backing off holds none of the client's slots, so there are more threads than slots.
    threads = 2 * planner.settings.report.concurrency + 2
    with ThreadPoolExecutor(threads) as pool:
        try:
            while flying or (turns and not stop):
                while turns and not stop and len(flying) < threads:
                    if (job := turns.popleft()).can_start:
                        call = job.ready.popleft()
                        flying[pool.submit(Question(planner, call).ask, client)] = job, call
                        job.in_flight += 1
                        turns.append(job)
                    else:
                        queued.remove(job)
                progress(task, done, total)
                # Windows delivers Ctrl-C only between waits.
                for future in wait(flying, 0.2, FIRST_COMPLETED).done:
                    job, call = flying.pop(future)
                    job.in_flight, done = job.in_flight - 1, done + 1
                    try:
                        save_note(planner.db, future.result(), call.message_ids.tolist())
                        job.answered(call)
                    except Stop as error:
                        stop = error
                    except Skip as error:
                        job.failure = str(error)
                    if not job.needs or (job.failure and not job.in_flight):
                        yield job.outline, job.failure
                    elif job not in queued:
                        queued.add(job)
                        turns.append(job)
        finally:
            if flying:
                client.cancel()
    if stop:
        raise stop
    if total:
        progress(task, total, total)
