"""The steps of `analyze`. Each works from what the last left on disk, so any one can run alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.cache import AnswerCache
from weloom_pipeline.llm.calls import Usage
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.reports import ledger, rounds
from weloom_pipeline.reports.claims import Claim
from weloom_pipeline.reports.habits import Habits
from weloom_pipeline.reports.ledger import Entry
from weloom_pipeline.reports.notes import discard_notes, notes_reading
from weloom_pipeline.reports.passages import index_passages
from weloom_pipeline.reports.planning import Estimate, Outline, Planner
from weloom_pipeline.reports.running import run_calls
from weloom_pipeline.reports.subjects import MAIN, PERSONA, find_subject, persona_key
from weloom_pipeline.reports.writing import Writer
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, rows, transaction

Figures = dict[str, Any]
_WRITERS = {"model": "by the model", "local": "by rule"}


class Choice(Struct, frozen=True, kw_only=True):
    """Which reports a run works on, and what it may send."""

    only: Sequence[str] = ()
    limit: int | None = None
    budget_tokens: int | None = None
    rewrite: bool = False


EVERYTHING = Choice()


class ReportsFailed(WeLoomError):
    def __init__(self, causes: Mapping[str, str]) -> None:
        listed = "".join(f"\n  {label}: {cause}" for label, cause in list(causes.items())[:10])
        super().__init__(
            f"{len(causes)} report(s) failed, and the others are written.{listed}\n"
            "Each keeps its last model report, or has a local fallback. "
            "Run `weloom analyze` or materialize again to retry only these."
        )


class Analysis:
    """One run. Its `choice` is set by the plan; a step that runs without one works on everything."""

    def __init__(
        self, db: Connection, settings: Settings, progress: Progress = silent, choice: Choice = EVERYTHING
    ) -> None:
        self.db, self.settings, self.progress, self.choice = db, settings, progress, choice
        self.failures: dict[str, str] = {}
        """The cause for each report that failed in this run, by label."""
        self._is_approved = False

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.db, self.settings)

    @cached_property
    def writer(self) -> Writer:
        return Writer(self.planner)

    def chosen(self) -> list[Outline]:
        """The contacts and groups that the choice names, and that a model would have work on."""
        outlines = self.planner.contacts
        if self.choice.only:
            subjects = [outline.subject for outline in outlines]
            keys = {find_subject(self.db, subjects, name).key for name in self.choice.only}
            outlines = [outline for outline in outlines if outline.subject.key in keys]
        if self.choice.limit is not None:
            outlines = [o for o in outlines if self.choice.rewrite or self.writer.needs_work(o)][: self.choice.limit]
        return outlines

    def estimate(self) -> Estimate:
        chosen = self.chosen()
        outlines = [*chosen, *self.planner.owner_outlines(self.writer.entries, chosen)]
        rewritten = notes_reading(self.db, _chats(chosen)) if self.choice.rewrite else ()
        return self.planner.estimate((outline.root for outline in outlines), self._budget, rewritten)

    def report_plan(self) -> Figures:
        self.progress("Planning", 0, 1)
        estimate, chosen = self.estimate(), self.chosen()
        estimate.enforce_budget()
        self._is_approved = True
        if self.choice.rewrite and estimate.has_model:
            self._discard(chosen)
        due = [outline for outline in chosen if self.writer.needs_work(outline)]
        path = self.settings.reports_dir / "work" / "plan.json"
        ledger.write_json(path, {"estimate": estimate, "reports": [outline.subject.key for outline in due]})
        self.progress("Planning", 1, 1)
        if estimate.has_model and estimate.calls:
            self.progress(estimate.in_words().rstrip("."), 1, 1)
        if not estimate.has_model:
            estimate = replace(estimate, calls=0, input_tokens=0, output_tokens=0, cost=0.0, seconds=0)
        return {
            "model": self.settings.ai.model if estimate.has_model else "none: reports are written by rule",
            "contacts and groups": len(self.planner.contacts),
            "reports due": len(due),
            "calls": estimate.calls,
            "input tokens": estimate.input_tokens,
            "output tokens": estimate.output_tokens,
            "cost": float(estimate.cost),
            "seconds": estimate.seconds,
            "path": str(path),
        }

    def contact_reports(
        self, client: ModelClient | None, announce: Callable[[Entry], None] = lambda entry: None
    ) -> Figures:
        """`announce` is told of each report as it is written or fails."""
        present = {outline.subject.key for outline in self.planner.contacts}
        personas = {persona_key(person_id) for (person_id,) in rows(self.db, "select person_id from people")}
        wanted = {MAIN, PERSONA, *present, *personas}
        for entry in list(self.writer.entries.values()):
            if entry.key not in wanted:
                self.writer.retire(entry)
        due = [outline for outline in self.chosen() if self.writer.needs_work(outline)]
        before, outcomes = _spent(client), Counter[str]()
        for outline, failure in self._run(client, due, "Writing contact reports"):
            entry = self._noted(self.writer.write_contact(outline, failure))
            outcomes["as a fallback" if entry.failure else _WRITERS[entry.writer]] += 1
            announce(entry)
        return {
            "written": dict(outcomes),
            "failed": outcomes["as a fallback"],
            "left as they were": len(present) - len(due),
            **self._bill(client, before),
            "path": str(self.settings.reports_dir / "person_reports"),
        }

    def merge_rounds(self, client: ModelClient | None) -> Figures:
        before, folder = _spent(client), self.settings.reports_dir / ledger.ROUNDS_FOLDER
        files: dict[str, str] = {}
        for main in self._owner(MAIN):
            words, below = self.writer.wording(main.subject), main.root.children if main.root else ()
            merges = [Outline(main.subject, "", 0, main.times, call) for call in below if call.children]
            for _, failure in self._run(client, merges, "Merging reports"):
                if failure:
                    self.failures[main.subject.label] = failure
            files = rounds.model_rounds(self.db, main, words) or rounds.local_round(self.planner, self.writer, words)
        rounds.replace_files(folder, files)
        return {"files": len(files), **self._bill(client, before), "path": str(folder)}

    def main_report(self, client: ModelClient | None) -> Figures:
        def write(outline: Outline, failure: str | None) -> Entry:
            words, entries = self.writer.wording(outline.subject), self.writer.entries.values()
            count = sum(entry.writer == "model" and entry.kind in ("person", "group") for entry in entries)
            total = len(self.planner.contacts)
            by_rule = partial(rounds.local_main, self.planner, self.writer, words)
            covers = words("covers", count=count, total=total) if count < total else ""
            return self.writer.write(outline, failure, by_rule, rounds.main_contacts(self.planner, words), covers)

        return self._owner_report(MAIN, client, "Writing the main report", write)

    def persona_profile(self, client: ModelClient | None) -> Figures:
        def write(outline: Outline, failure: str | None) -> Entry:
            habits = Habits(self.planner, self.writer.wording(outline.subject))

            def by_rule() -> list[Claim]:
                return [*habits.facts(), *habits.toward_contacts()]

            return self.writer.write(outline, failure, by_rule, habits.measured())

        return self._owner_report(PERSONA, client, "Writing the persona profile", write)

    def report_index(self) -> Figures:
        passages, entries = index_passages(self.db, self.settings), ledger.write_index(self.db, self.settings).values()
        return {
            "reports": dict(Counter(_WRITERS[entry.writer] for entry in entries)),
            "passages for search": passages,
            "dropped by the checks": sum(sum(entry.dropped.values()) for entry in entries),
            "passages skipped": sum(len(entry.gaps) for entry in entries),
            "input tokens of all": sum(entry.input_tokens for entry in entries),
            "output tokens of all": sum(entry.output_tokens for entry in entries),
            "cost of all": round(float(sum(entry.cost for entry in entries)), 4),
            "path": str(self.settings.reports_dir / ledger.INDEX_FILE),
        }

    @property
    def _budget(self) -> int:
        return self.settings.report.budget_tokens if self.choice.budget_tokens is None else self.choice.budget_tokens

    def _owner(self, key: str) -> list[Outline]:
        """The outline of the main report or the persona; none while the archive is empty."""
        return [outline for outline in self.planner.owner_outlines(self.writer.entries) if outline.subject.key == key]

    def _owner_report(
        self, key: str, client: ModelClient | None, task: str, write: Callable[[Outline, str | None], Entry]
    ) -> Figures:
        before, due = _spent(client), [outline for outline in self._owner(key) if self.writer.needs_work(outline)]
        for outline, failure in self._run(client, due, task):
            self._noted(write(outline, failure))
        if (entry := self.writer.entries.get(key)) is None:
            return {"writer": "none: the archive is empty"}
        return {
            "writer": entry.author,
            "was rewritten": bool(due),
            **self._bill(client, before),
            "path": str(self.settings.reports_dir / entry.path),
        }

    def _run(
        self, client: ModelClient | None, outlines: Sequence[Outline], task: str
    ) -> Iterator[tuple[Outline, str | None]]:
        if client is None:
            for done, outline in enumerate(outlines, 1):
                yield outline, None
                self.progress(task, done, len(outlines))
            return
        if not self._is_approved:
            self.planner.estimate((outline.root for outline in outlines), self._budget).enforce_budget()
        yield from run_calls(self.planner, client, outlines, task, self.progress)

    def _noted(self, entry: Entry) -> Entry:
        self.failures.pop(entry.label, None)
        if entry.failure:
            self.failures[entry.label] = entry.failure
        return entry

    def _discard(self, outlines: Sequence[Outline]) -> None:
        """Drop what was paid for, so that it is asked again. The reports stand until new ones replace them."""
        AnswerCache(self.settings).forget(_chats(outlines))
        with transaction(self.db):
            gone = discard_notes(self.db, notes_reading(self.db, _chats(outlines)))
            for key, entry in self.writer.entries.items():
                if entry.root in gone:
                    self.writer.entries[key] = replace(entry, fingerprint="")
                    ledger.save_entry(self.db, self.writer.entries[key])

    def _bill(self, client: ModelClient | None, before: Usage) -> Figures:
        paid = _spent(client) - before
        return {
            "calls": paid.calls,
            "input tokens": paid.input_tokens,
            "output tokens": paid.output_tokens,
            "cost": round(paid.cost(self.settings.ai), 4),
            **({"notices": " ".join(sorted(client.notices))} if client and client.notices else {}),
        }


def _spent(client: ModelClient | None) -> Usage:
    return client.usage if client else Usage()


def _chats(outlines: Iterable[Outline]) -> set[int]:
    return {chat_id for outline in outlines for chat_id in outline.subject.chat_ids}
