"""Find the memories that bear on a query, and the archive's messages beside them."""

import json
import math
import re
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from weloom_pipeline.memory import audit, keywords, ledger, vectors
from weloom_pipeline.memory.attribution import drop_misattributed
from weloom_pipeline.memory.embedding import embed_query
from weloom_pipeline.memory.model import DAY, Domain, Memory, MemoryKind, Space
from weloom_pipeline.memory.rules.cues import PROMISE, subject_asked
from weloom_pipeline.memory.times import undated
from weloom_pipeline.search.results import Hit, Scope
from weloom_pipeline.search.searcher import Searcher
from weloom_pipeline.store.partitions import chats_in
from weloom_pipeline.store.record import rows, snapshot
from weloom_pipeline.text.terms import fold

WEIGHTS = {
    "keyword": 0.45,
    "vector": 0.3,
    "trigger": 0.5,
    "subject": 0.1,
    "domain": 0.1,
    "importance": 0.07,
    "recency": 0.04,
    "confidence": 0.04,
}
_CANDIDATES = 40
# Unrelated hashed vectors agree this much by chance, in a large memory.
_CHANCE_SIMILARITY = 0.25
# A related word counts for this much of the word that was asked for.
_RELATED_SHARE = 0.4
_HALF_LIFE = 90 * DAY


class Question(Struct, frozen=True, kw_only=True):
    query: str
    top_k: int = 5
    primary_domain: Domain | None = None
    allow_cross_domain: bool = True
    kinds: list[MemoryKind] = []
    as_of: int | None = None
    """What was true at this time."""
    history: bool = False
    """Closed versions too."""


class Recalled(Memory, kw_only=True):
    score: float
    signals: dict[str, float]
    """What each signal added to the score."""


class Recollection(Struct):
    memories: list[Recalled]
    messages: list[Hit]


def recall(space: Space, question: Question, message_limit: int | None = None) -> Recollection:
    memories = find(space, question)
    limit = question.top_k if message_limit is None else message_limit
    messages = find_messages(space, question.query, limit, question.as_of) if limit else []
    reason = "history" if question.history else "as_of" if question.as_of else "current"
    audit.log_recall(space, reason, question.query, [memory.memory_id for memory in memories])
    return Recollection(memories, messages)


def searcher(space: Space, until: int | None = None) -> Searcher:
    return Searcher(space.db, space.settings, Scope(chats=chats_in(space.db, space.partition), until=until))


def withheld(space: Space) -> set[int]:
    """The messages behind memories that the user deleted. Recall does not hand them back."""
    statement = "select message_id from memory_extractions where state != 'done' and state = 'withheld'"
    return {message_id for (message_id,) in rows(space.db, statement)}


def find_messages(space: Space, query: str, limit: int, until: int | None = None) -> list[Hit]:
    hidden = withheld(space)
    hits = searcher(space, until).messages(query, limit + min(len(hidden), 50))
    return [hit for hit in hits if hit.message_id not in hidden][:limit]


def find(space: Space, question: Question, only: str = "1") -> list[Recalled]:
    """`only` is a further SQL condition on `memories m`."""
    drop_misattributed(space.db)
    query, wanted = question.query[:2000], max(_CANDIDATES, 2 * question.top_k)
    subject = subject_asked(fold(query))
    hashed, embedded = vectors.hashed(query), embed_query(space.settings, query)
    spaces = {vectors.HASHED: hashed} | ({} if embedded is None else {vectors.model_name(space.settings): embedded})
    with snapshot(space.db):
        lookup = keywords.Lookup(space.db, space.id, query)
        found = _admitted(space, question, only, lookup.pages(), wanted)
        for model, vector in spaces.items():
            # Hashed vectors are made of the keywords, so they add candidates only where those ran short.
            if model != vectors.HASHED or (len(found) < question.top_k and lookup.terms):
                found |= _admitted(space, question, only, [vectors.nearest(space, model, vector, 400)], wanted)
        coverage = {number: lookup.coverage(*match) for number, match in found.items()}
        if sum(map(bool, coverage.values())) < question.top_k and (others := keywords.related_words(query)):
            wider = keywords.Lookup(space.db, space.id, others)
            for number, match in _admitted(space, question, only, wider.pages(), wanted).items():
                found[number] = match
                coverage[number] = coverage.get(number) or _RELATED_SHARE * wider.coverage(*match)
        closeness: dict[int, float] = {}
        for model, vector in spaces.items():
            closeness |= vectors.similarities(space.db, model, vector, list(found))
        scored = [
            (_signals(memory, question, subject, coverage[number], closeness.get(number, 0)), memory)
            for number, (memory, _) in found.items()
        ]
        floor = 0.3 * max((_relevance(signals) for signals, _ in scored), default=0)
        scored = [(signals, memory) for signals, memory in scored if _relevance(signals) > floor]
        best = sorted(scored, key=lambda pair: (-sum(pair[0].values()), -pair[1].memory_id))[: question.top_k]
        memories = ledger.with_evidence(space.db, [memory for _, memory in best], -1 if question.as_of else 10)
    return [
        Recalled(**asdict(shown(space, memory, question.as_of)), score=round(sum(signals.values()), 4), signals=signals)
        for (signals, _), memory in zip(best, memories, strict=True)
    ]


def _admitted(
    space: Space, question: Question, only: str, pages: Iterable[list[int]], wanted: int
) -> dict[int, tuple[Memory, bytes]]:
    """The first memories on these pages that pass the filters, with their terms."""
    statement = f"""
        select {ledger.COLUMNS}, terms
        from json_each(:ids) j cross join memories m on m.memory_id = j.value join memory_term_lists using (memory_id)
        where m.partition_id = :partition and ({only}) and (:domain is null or domain = :domain)
            and (:kinds = '[]' or kind in (select value from json_each(:kinds)))
            and case when :as_of is null then :history or status = 'active'
                else valid_from <= :as_of and (:history or status not in ('corrected', 'merged')
                    and coalesce(valid_until > :as_of, true)) end
        limit :limit"""
    values = {
        "partition": space.id,
        "domain": None if question.allow_cross_domain else question.primary_domain,
        "kinds": json.dumps(question.kinds),
        "as_of": question.as_of,
        "history": question.history,
        "limit": wanted,
    }
    found: dict[int, tuple[Memory, bytes]] = {}
    for page in pages:
        admitted: list[Any] = space.db.execute(statement, values | {"ids": json.dumps(page)}).fetchall()
        for *row, terms in admitted:
            found[row[0]] = Memory(*row), terms
        if len(found) >= wanted // 2:
            break
    return found


def _signals(
    memory: Memory, question: Question, subject: str | None, coverage: float, closeness: float
) -> dict[str, float]:
    age = abs((question.as_of or time.time()) - memory.confirmed_at)
    strengths = {
        "keyword": coverage,
        "vector": max(closeness, 0) if coverage or closeness > _CHANCE_SIMILARITY else 0,
        "trigger": bool(memory.trigger) and keywords.sets_off(memory.trigger, question.query[:2000]),
        "subject": memory.subject == subject,
        "domain": memory.domain == question.primary_domain,
        "importance": memory.importance,
        "recency": math.pow(0.5, age / _HALF_LIFE),
        "confidence": memory.confidence,
    }
    return {name: round(WEIGHTS[name] * strength, 4) for name, strength in strengths.items()}


def _relevance(signals: dict[str, float]) -> float:
    return signals["keyword"] + signals["vector"] + signals["trigger"] / 4


def shown(space: Space, memory: Memory, as_of: int | None = None) -> Memory:
    """A memory as recall gives it: nothing said after `as_of`, and an old episode as its month and first words."""
    if as_of is not None:
        memory = replace(memory, evidence=[quote for quote in memory.evidence if quote.said_at <= as_of])
    happened = memory.happens_at or memory.valid_from
    is_old = (as_of or time.time()) - happened > space.settings.memory.gist_days * DAY
    if memory.kind != "event" or not is_old or PROMISE.search(memory.text):
        return memory
    text = undated(memory.text)
    opening = re.match(r"(?:\W*(?:[!-~]+|\w)){1,8}?(?:[^，,。；;]*?(?=[，,。；;]|$))", text)
    gist = (opening[0] if opening else text)[: 80 if text.isascii() else 24]
    month = f"{datetime.fromtimestamp(happened, space.settings.zone):%Y-%m}"
    evidence = [replace(quote, quote="") for quote in memory.evidence]
    gist = f"{month}: {gist}{'…' * (gist != text)}"
    return replace(memory, text=gist, key="event", value="", evidence=evidence, is_gist=True)
