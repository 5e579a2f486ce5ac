"""A person's real replies as training data: masked, and split by time."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.prompts import render
from weloom_pipeline.reports.history import is_chinese
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import replacing
from weloom_pipeline.store.people import accounts_of, chats_of, get_person
from weloom_pipeline.store.record import Connection, rows, snapshot
from weloom_pipeline.vocabulary import OWNER, week_of

Form = Literal["samples", "openai", "sharegpt"]
_SPLITS = ("train", "test")
_ENOUGH_FOR_LANGUAGE = 2000


class Sample(Struct, frozen=True):
    turn_id: int
    session_id: str
    create_time: int
    split: str
    speaker: str
    prompt_speaker: str
    context_text: str
    prompt_text: str
    response_text: str
    """Bubbles, one a line."""
    quality_score: float
    message_ids: list[int]


class _Burst(Struct):
    account_id: int
    create_time: int
    quality: int
    answers_id: int | None
    message_ids: list[int] = []
    texts: list[str] = []


def export_replies(
    db: Connection,
    settings: Settings,
    person_id: int = OWNER,
    form: Form = "samples",
    out: Path | None = None,
    test_share: float = 0.1,
) -> dict[Path, int]:
    """The files written and the samples in each. The latest `test_share` are the test split."""
    path = out or settings.storage_dir / ("reply_dataset.jsonl" if form == "samples" else f"reply_dataset.{form}.jsonl")
    paths = {split: path if form == "samples" else path.with_stem(f"{path.stem}.{split}") for split in _SPLITS}
    counts, systems = dict.fromkeys(paths.values(), 0), dict[str, str]()
    with snapshot(db), ExitStack() as stack:
        person = get_person(db, person_id)
        times = reply_times(db, person.person_id)
        if not times:
            raise WeLoomError(f"The archive holds no reply by {person.name}. See `weloom people`.")
        held = round(len(times) * test_share)
        files = {name: stack.enter_context(stack.enter_context(replacing(name)).open("wb")) for name in counts}
        samples = _samples(db, person.person_id, times[-held] if held else times[-1] + 1)
        first = list(islice(samples, _ENOUGH_FOR_LANGUAGE))
        chinese = is_chinese(sample.response_text for sample in first)
        for sample in chain(first, samples):
            record: object = sample
            if form != "samples":
                if (to := sample.prompt_speaker) not in systems:
                    systems[to] = render(settings, "chat.dataset", name=person.name, listener=to, chinese=chinese)
                record = _as_conversation(sample, form, systems[to])
            files[paths[sample.split]].write(msgspec.json.encode(record) + b"\n")
            counts[paths[sample.split]] += 1
    return counts


def reply_times(db: Connection, person_id: int) -> list[int]:
    """When the person answered someone, in order."""
    statement = """
        select create_time from message_rows where answers_id is not null
            and chat_id in (select value from json_each(?)) and account_id in (select value from json_each(?))"""
    found = db.execute(statement, (json.dumps(chats_of(db, person_id)), json.dumps(accounts_of(db, person_id))))
    return sorted(time for (time,) in found)


def _samples(db: Connection, person_id: int, test_from: int) -> Iterator[Sample]:
    own = set(accounts_of(db, person_id))
    names = dict(rows(db, "select a.account_id, p.name from accounts a join people p using (person_id)"))
    sessions = dict(rows(db, "select chat_id, session_id from sessions"))
    for chat_id in sorted(chats_of(db, person_id)):
        for bursts in _weeks(db, chat_id):
            for turn_id, reply in bursts.items():
                if reply.account_id in own and (prompt := bursts.get(reply.answers_id or 0)):
                    context = bursts.get(prompt.answers_id or 0)
                    yield Sample(
                        turn_id, sessions[chat_id], reply.create_time, _SPLITS[reply.create_time >= test_from],
                        names[reply.account_id], names[prompt.account_id],
                        "\n".join(context.texts) if context else "", "\n".join(prompt.texts), "\n".join(reply.texts),
                        (reply.quality + prompt.quality) / 200, reply.message_ids,
                    )  # fmt: skip


def _weeks(db: Connection, chat_id: int) -> Iterator[dict[int, _Burst]]:
    """A chat's bursts in one pass, a week at a time: no reply answers anything in another week."""
    statement = """
        select message_id, burst_id, answers_id, account_id, create_time, cast(round(100 * quality_score) as integer),
            normalized_content
        from cleaned_messages where chat_id = ? and burst_id is not null order by create_time, ordinal, message_id"""
    bursts, week = dict[int, _Burst](), None
    for message_id, burst_id, answers_id, account_id, time, quality, text in db.execute(statement, (chat_id,)):
        if burst_id not in bursts:
            if week != (week := week_of(time)):
                yield bursts
                bursts = {}
            bursts[burst_id] = _Burst(account_id, time, quality, answers_id)
        bursts[burst_id].message_ids.append(message_id)
        bursts[burst_id].texts.append(text)
    yield bursts


def _as_conversation(sample: Sample, form: Form, system: str) -> dict[str, object]:
    texts = system, sample.prompt_text, sample.response_text
    if form == "openai":
        roles = "system", "user", "assistant"
        return {"messages": [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]}
    turns = [{"from": "human", "value": sample.prompt_text}, {"from": "gpt", "value": sample.response_text}]
    return {"system": system, "conversations": turns}
