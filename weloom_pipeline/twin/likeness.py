"""Measure how like the person a twin's replies are, on real replies that it was never shown."""

import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import numpy as np
from msgspec import Struct

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.calls import Request, Said, Usage
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.outcomes import NotConfigured, Skip, Split
from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.people import accounts_of, chats_of
from weloom_pipeline.store.record import Connection, opened, rows
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.records import Casting, History
from weloom_pipeline.twin.replying import Replier
from weloom_pipeline.twin.style import EMOJI
from weloom_pipeline.vocabulary import OWNER

_MARKS = re.compile(r"[，。！？、…～~,.!?]")
_LONGEST_PROMPT, _PLAIN_ANSWER_TOKENS = 500, 1000


class Likeness(Struct, frozen=True):
    """Means over the held-back replies. The four scores run from 0 to 1, where 1 is the real reply."""

    characters: float
    bubbles: float
    length_score: float
    bubble_score: float
    mark_score: float
    overlap_score: float


class Evaluation(Struct, frozen=True):
    name: str
    model: str | None
    replies: int
    failed: int
    """Held-back replies left out of every row, because a call for them failed."""
    held_from: int
    rows: dict[str, Likeness]
    """`real`, `twin`, `no_persona` and `own_earlier`; with no model, only the first and the last."""
    usage: Usage
    cost: float


class _Case(Struct, frozen=True):
    prompt: str
    prompt_time: int
    asker: int
    bubbles: list[str]


def evaluate(db: Connection, settings: Settings, person_id: int, limit: int, progress: Progress = silent) -> Evaluation:
    whole = Persona(db, settings, Casting(person_id))
    cases, chats = _held_back(whole, limit), chats_of(db, whole.person_id)
    if whole.person_id == OWNER:
        # The owner's twin also reads the groups they never wrote in, and its cached answers must go with those too.
        chats = [chat_id for (chat_id,) in rows(db, "select chat_id from sessions")]
    # The same limit as --until hides them from search, habits, profile, reports and memories at once.
    until = min(case.prompt_time for case in cases) - 1
    client, answered = ModelClient(settings), []

    def answer(case: _Case) -> dict[str, list[str]] | None:
        with opened(settings.db_path) as own_db:
            return _answers(Persona(own_db, settings, Casting(person_id, case.asker), until=until), client, case, chats)

    with ThreadPoolExecutor(settings.report.concurrency) as pool, client:
        for number, answers in enumerate(pool.map(answer, cases), 1):
            progress("Comparing replies", number, len(cases))
            answered += [answers] if answers else []
    if not answered:
        raise WeLoomError("The model answered none of the prompts. Try `weloom doctor --api`.")
    likeness = {row: compare([a[row] for a in answered], [a["real"] for a in answered]) for row in answered[0]}
    model, failed = settings.ai.model if settings.ai.is_configured else None, len(cases) - len(answered)
    usage = client.usage
    return Evaluation(whole.name, model, len(answered), failed, until + 1, likeness, usage, usage.cost(settings.ai))


def _held_back(persona: Persona, limit: int) -> list[_Case]:
    """The latest replies, leaving the twin at least half to learn from."""
    db, index = persona.db, persona.searcher.index
    is_own = np.isin(index["account_id"], accounts_of(db, persona.person_id))
    replies = np.flatnonzero(persona.searcher.visible() & is_own & (index["answers"] > 0))
    if not (count := min(limit, len(replies) // 2)):
        raise WeLoomError(f"{persona.name} has too few replies to hold any back. Choose someone else.")
    latest = replies[np.argsort(index["create_time"][replies], kind="stable")[-count:]]
    statement = """
        select substr(prompt_text, -?), p.create_time, p.person_id, response_text
        from conversation_turns t join cleaned_messages p on p.message_id = t.prompt_id where turn_id = ?"""
    found = [row for turn in index["message_id"][latest].tolist() for row in rows(db, statement, _LONGEST_PROMPT, turn)]
    return [_Case(prompt, when, asker, response.split("\n")) for prompt, when, asker, response in found]


def _answers(persona: Persona, client: ModelClient, case: _Case, chats: list[int]) -> dict[str, list[str]] | None:
    closest = persona.searcher.replies(case.prompt, persona.person_id, 1, persona.listener_id)
    real, earlier = {"real": case.bubbles}, {"own_earlier": closest[0].bubbles if closest else []}
    try:
        request = Request(messages=[Said("user", case.prompt)], max_tokens=_PLAIN_ANSWER_TOKENS, is_quick=True)
        plain = [line for line in client.complete(request, chats).text.splitlines() if line.strip()]
        replier = Replier(persona, client, case.prompt, History(), cache_under=chats)
        list(replier.bubbles())
    except NotConfigured:
        return real | earlier
    except (Skip, Split):
        return None
    return real | {"twin": replier.reply.bubbles, "no_persona": plain} | earlier


def compare(replies: Sequence[list[str]], real: Sequence[list[str]]) -> Likeness:
    pairs = list(zip(replies, real, strict=True))
    scores = (
        [len("".join(reply)) for reply in replies],
        [len(reply) for reply in replies],
        [_ratio(len("".join(reply)), len("".join(truth))) for reply, truth in pairs],
        [_ratio(len(reply), len(truth)) for reply, truth in pairs],
        [_dice(_marks(reply), _marks(truth)) for reply, truth in pairs],
        [fmean(_dice(_grams(reply, n), _grams(truth, n), 0) for n in _orders(truth)) for reply, truth in pairs],
    )
    return Likeness(*(round(fmean(column), 3) for column in scores))


def _ratio(one: int, other: int) -> float:
    return min(one, other) / max(one, other, 1)


def _marks(bubbles: list[str]) -> Counter[str]:
    """The punctuation marks and emoji that a reply uses, each once."""
    text = "\n".join(bubbles)
    return Counter({*_MARKS.findall(text), *EMOJI.findall(text)})


def _orders(bubbles: list[str]) -> list[int]:
    """One to three characters, as far as the real reply has runs that long."""
    return [n for n in (1, 2, 3) if _grams(bubbles, n)] or [1]


def _grams(bubbles: list[str], size: int) -> Counter[str]:
    texts = ["".join(bubble.lower().split()) for bubble in bubbles]
    return Counter(text[at : at + size] for text in texts for at in range(len(text) - size + 1))


def _dice(one: Counter[str], other: Counter[str], if_both_empty: float = 1) -> float:
    return 2 * (one & other).total() / total if (total := one.total() + other.total()) else if_both_empty
