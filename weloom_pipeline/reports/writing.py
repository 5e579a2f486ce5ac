"""Write a report file and its entry, from a model's note or by rule, without losing anything better."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from weloom_pipeline.reports import ledger
from weloom_pipeline.reports.claims import Claim, render
from weloom_pipeline.reports.cues import cue_terms
from weloom_pipeline.reports.extractive import Extracts
from weloom_pipeline.reports.ledger import Entry
from weloom_pipeline.reports.notes import Note, load_note
from weloom_pipeline.reports.passages import passages_of, replace_passages
from weloom_pipeline.reports.planning import Outline, Planner
from weloom_pipeline.reports.rhythm import rhythm_claims
from weloom_pipeline.reports.subjects import Subject
from weloom_pipeline.reports.wording import Wording
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import write_text
from weloom_pipeline.store.record import transaction

_GAPS_SHOWN = 12


def is_current(settings: Settings, outline: Outline, entry: Entry | None) -> bool:
    """Whether the entry is all that `analyze` would make of this outline now."""
    if entry is None or entry.fingerprint != outline.fingerprint:
        return False
    return not settings.ai.is_configured or (entry.root == (outline.root and outline.root.key) and not entry.failure)


class Writer:
    def __init__(self, planner: Planner) -> None:
        self._planner, self._db, self._settings = planner, planner.db, planner.settings
        self.entries = ledger.load_entries(self._db)

    def needs_work(self, outline: Outline) -> bool:
        entry = self.entries.get(outline.subject.key)
        if entry is None or not (self._settings.reports_dir / entry.path).exists():
            return True
        is_protected = entry.writer == "model" and not self._settings.ai.is_configured
        return not is_protected and not is_current(self._settings, outline, entry)

    def wording(self, subject: Subject) -> Wording:
        return Wording(self._planner.is_chinese(subject), self._settings.zone)

    def extracts(self, subject: Subject, words: Wording) -> Extracts:
        histories = self._planner.histories
        return Extracts(histories, histories.talk(subject.chat_ids), self._has_cue, words)

    def write_contact(self, outline: Outline, failure: str | None) -> Entry:
        subject, words = outline.subject, self.wording(outline.subject)
        rhythm = rhythm_claims(self._planner.histories.talk(subject.chat_ids), words)
        return self.write(outline, failure, lambda: self.extracts(subject, words).claims(), rhythm)

    def write(
        self,
        outline: Outline,
        failure: str | None,
        by_rule: Callable[[], list[Claim]] = list,
        measured: Sequence[Claim] = (),
        model_read: str = "",
    ) -> Entry:
        """The model's claims if there are any, else those `by_rule`; then what was `measured`.

        `model_read` is a remark for where the model read less than the whole.
        """
        note = load_note(self._db, outline.root.key) if outline.root and not failure else None
        if note and note.bill.gaps and self._settings.ai.is_configured:
            failure = note.fault
        self._archive_failure(outline.subject, failure)
        old, kept = self.entries.get(outline.subject.key), None
        if not (note and note.claims) and old and old.writer == "model":
            if (self._settings.reports_dir / old.path).exists():
                return self._record(replace(old, failure=failure), None)
            kept = load_note(self._db, old.root or "")

        note, words = kept or note, self.wording(outline.subject)
        remarks = [words.between("scope", outline.times, messages=outline.messages)]
        if note and note.claims:
            if outline.subject.kind == "group" and self._settings.report.group_episodes == "mine":
                model_read = words("my episodes", read=note.bill.messages_read)
            claims = note.claims
            remarks += filter(None, [words("by model", model=note.model), model_read])
        else:
            claims = by_rule()
            remarks += map(words, ["by rule", *self._excuse(outline, note, failure)])
        for gap in note.bill.gaps[:_GAPS_SHOWN] if note else ():
            skipped = {"lines": gap.lines, "first_id": gap.first_id, "last_id": gap.last_id, "cause": words(gap.cause)}
            remarks.append(words.between("gap", gap.times, **skipped))
        title = words(f"title {outline.subject.kind}", name=outline.subject.name or words("me"))
        markdown = render(title, remarks, [*claims, *measured], words.zone)
        entry = _entry(outline, self._planner.owner_accounts(outline.subject), markdown, note, failure)
        # A deleted file, made again from an earlier note, must not pass for fresh.
        if kept and old:
            entry = replace(
                entry, fingerprint=old.fingerprint, owner_accounts=old.owner_accounts, written_at=old.written_at
            )
        return self._record(entry, markdown)

    def retire(self, entry: Entry) -> None:
        """Remove the report of someone who is no longer a contact of their own, as after linking accounts."""
        path = self._settings.reports_dir / entry.path
        if entry.writer == "model" or ledger.digest(ledger.read_markdown(path) or "") != entry.sha256:
            ledger.set_aside(self._settings, path)
        for stale in (path, self._settings.reports_dir / ledger.FAILURES_FOLDER / f"{entry.key}.json"):
            stale.unlink(missing_ok=True)
        with transaction(self._db):
            replace_passages(self._db, entry.path, [])
            ledger.delete_entry(self._db, entry.key)
        del self.entries[entry.key]

    @cached_property
    def _has_cue(self) -> NDArray[np.bool_]:
        return self._planner.histories.holding(cue_terms())

    def _excuse(self, outline: Outline, note: Note | None, failure: str | None) -> list[str]:
        """Why the model did not write it, where there is a model."""
        if failure or note:
            return ["fallback" if failure else "nothing held"]
        return ["never spoke"] if self._settings.ai.is_configured and outline.subject.kind == "group" else []

    def _record(self, entry: Entry, markdown: str | None) -> Entry:
        path, old = self._settings.reports_dir / entry.path, self.entries.get(entry.key)
        if markdown is not None:
            if ledger.digest(ledger.read_markdown(path) or "") not in (entry.sha256, old and old.sha256):
                ledger.set_aside(self._settings, path)
            write_text(path, markdown)
        # Together, so that a passage never outlives the limits of the report it came from.
        with transaction(self._db):
            ledger.save_entry(self._db, entry)
            if markdown is not None:
                replace_passages(self._db, entry.path, passages_of(entry, markdown))
        self.entries[entry.key] = entry
        return entry

    def _archive_failure(self, subject: Subject, failure: str | None) -> None:
        path = self._settings.reports_dir / ledger.FAILURES_FOLDER / f"{subject.key}.json"
        if failure:
            about = {"report": subject.key, "name": subject.name, "model": self._settings.ai.model}
            ledger.write_json(path, about | {"failed_at": int(time.time()), "cause": failure})
        else:
            path.unlink(missing_ok=True)


def _entry(
    outline: Outline, owner_accounts: tuple[int, ...], markdown: str, note: Note | None, failure: str | None
) -> Entry:
    subject = outline.subject
    entry = Entry(
        key=subject.key, kind=subject.kind, name=subject.name, person_id=subject.person_id,
        chat_id=subject.chat_ids[0] if subject.person_id is None else None,
        path=ledger.report_path(subject), sha256=ledger.digest(markdown), written_at=int(time.time()),
        source_chats=tuple(sorted({*subject.chat_ids, *(note.chats if note else ())})),
        source_since=outline.times[0], source_until=outline.times[1], owner_accounts=owner_accounts,
        messages=outline.messages, fingerprint=outline.fingerprint, root=note.key if note else None,
        writer="model" if note and note.claims else "local", failure=failure,
    )  # fmt: skip
    if note is None:
        return entry
    bill = note.bill
    return replace(
        entry, model=note.model, prompts=note.prompts, calls=bill.usage.calls, input_tokens=bill.usage.input_tokens,
        output_tokens=bill.usage.output_tokens, cost=round(bill.cost, 6), dropped=bill.dropped, gaps=bill.gaps,
    )  # fmt: skip
