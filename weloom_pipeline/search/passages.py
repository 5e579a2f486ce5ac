"""Search the reports, and clip each passage to the lines or table rows that bear on the question."""

import json
import math
import re
from dataclasses import dataclass

import numpy as np

from weloom_pipeline.search.names import Directory
from weloom_pipeline.search.question import Question, Role
from weloom_pipeline.search.results import Filters, Passage
from weloom_pipeline.search.shelves import Limits, Positions, TextIndex, postings_in
from weloom_pipeline.store.record import Connection, rows
from weloom_pipeline.text.terms import POSITION_BITS

_MOST_CHARACTERS = 600
_BLOCK_ENTRIES = 1000
_TEXT, _IN_ORDER = "title || char(10) || content", "from report_chunks order by path, chunk_id"
_SHARES = {Role.KEY: 1.0, Role.NAME: 0.6, Role.RELATED: 0.3, Role.DATE: 0.2}
_TABLE_RULE = re.compile(r"\s*\|?\s*:?-{2,}[-:| ]*")


@dataclass(frozen=True)
class _Report:
    person_id: int | None
    chat_id: int | None
    chats: frozenset[int]
    until: int


def save_postings(db: Connection) -> None:
    """Store the passages' index, unless it stands, so that each new process need not make it again."""
    if not _has_postings(db):
        packed = _indexed(db).packed
        blocks = np.split(packed, range(_BLOCK_ENTRIES, len(packed), _BLOCK_ENTRIES))
        # A block's key is its last entry less 2^63, which fits SQLite's signed integers in the same order.
        keyed = ((int(block[-1]) - 2**63, block.astype("<u8").tobytes()) for block in blocks if len(block))
        db.executemany("insert into postings_of_passages values (?, ?)", keyed)


def _has_postings(db: Connection) -> bool:
    return bool(rows(db, "select 1 from postings_of_passages limit 1"))


def _indexed(db: Connection) -> TextIndex:
    return TextIndex([text for (text,) in rows(db, f"select {_TEXT} {_IN_ORDER}")])


def _saved_postings(db: Connection, term: int) -> Positions:
    statement = """
        select entries from postings_of_passages where last_entry between ?1
            and coalesce((select min(last_entry) from postings_of_passages where last_entry >= ?2), ?2)"""
    lowest = (term << POSITION_BITS) - 2**63
    blocks = rows(db, statement, lowest, lowest + (1 << POSITION_BITS) - 1)
    return postings_in(np.frombuffer(b"".join(block for (block,) in blocks), "<u8"), [term])[0]


class Library:
    """The report passages. While reports are being rewritten they have no stored index, and get one in memory."""

    def __init__(self, db: Connection) -> None:
        listed = rows(
            db, f"select chunk_id, length({_TEXT}), person_id, chat_id, source_chats, source_until {_IN_ORDER}"
        )
        self.ids = [row[0] for row in listed]
        self._unsaved = None if _has_postings(db) else _indexed(db)
        lengths = np.array([row[1] for row in listed] or [1], np.float32)
        self.shortness = 1 / (0.75 + 0.25 * lengths / lengths.mean())
        numbers: dict[tuple[int | None, int | None, str, int], int] = {}
        self.report_of = np.array([numbers.setdefault(row[2:], len(numbers)) for row in listed], np.intp)
        self.reports = [_Report(who, chat, frozenset(json.loads(chats)), until) for who, chat, chats, until in numbers]

    def search(
        self, db: Connection, directory: Directory, question: Question, scope: Limits, filters: Filters, limit: int
    ) -> list[Passage]:
        if not self.ids:
            return []
        terms = [term for term in question.terms if term.role in _SHARES]
        scores, weights = np.zeros(len(self.ids), np.float32), {}
        for term in terms:
            holders = self._unsaved.postings([term.key])[0] if self._unsaved else _saved_postings(db, term.key)
            weights[term.key] = term.share * _SHARES[term.role] * math.log1p(len(self.ids) / (len(holders) + 0.5))
            scores[holders] += weights[term.key]
        named = {
            account for mention in question.mentions for who in mention.people for account in directory.accounts[who]
        }
        named |= {who for mention in question.mentions for who in mention.people}
        groups = {chat for mention in question.mentions for chat in mention.groups}
        is_about = np.array([report.person_id in named or report.chat_id in groups for report in self.reports])
        is_open = np.array([_is_open(report, directory, scope, filters) for report in self.reports])
        scores *= self.shortness
        scores = (scores + is_about[self.report_of] * (0.5 * scores.max() + 0.1)) * is_open[self.report_of]
        passages = []
        for at in np.argsort(-scores, kind="stable")[:limit].tolist():
            if scores[at] > 0:
                statement = "select report_kind, display_name, title, content from report_chunks where chunk_id = ?"
                kind, name, title, content = rows(db, statement, self.ids[at])[0]
                passages.append(
                    Passage(self.ids[at], kind, name, title, clip(content, weights), round(float(scores[at]), 3))
                )
        return passages


def _is_open(report: _Report, directory: Directory, scope: Limits, filters: Filters) -> bool:
    """A report is shown only if all that it read may be seen."""
    if scope.chats is not None and not (report.chats and report.chats <= scope.chats):
        return False
    if any(until is not None and report.until > until for until in (scope.until, filters.until)):
        return False
    people = (who for who in (filters.person, filters.speaker) if who is not None)
    return (
        all(report.person_id == who or report.person_id in directory.accounts.get(who, ()) for who in people)
        and (filters.chat is None or filters.chat == report.chat_id or report.chats == {filters.chat})
        and (filters.since is None or report.until >= filters.since)
    )


def clip(content: str, weights: dict[int, float]) -> str:
    """The lines that match best, in their order. A table's rows keep its header."""
    lines = [line for line in content.splitlines() if line.strip()]
    scores = np.zeros(len(lines))
    for weight, holders in zip(weights.values(), TextIndex(lines).postings(list(weights)), strict=True):
        scores[holders] += weight
    headers: list[set[int]] = []
    for number, line in enumerate(lines):
        if number + 1 < len(lines) and "|" in line and _TABLE_RULE.fullmatch(lines[number + 1]):
            headers.append({number, number + 1})
        else:
            headers.append(headers[-1] if headers and "|" in line else set())
    kept: set[int] = set()
    for number in np.argsort(-scores, kind="stable").tolist():
        wanted = kept | headers[number] | {number}
        is_too_much = sum(len(lines[at]) for at in wanted) > _MOST_CHARACTERS
        if kept and (is_too_much or scores[number] < 0.4 * scores.max()):
            break
        kept = wanted
    return "\n".join(lines[number] for number in sorted(kept))
