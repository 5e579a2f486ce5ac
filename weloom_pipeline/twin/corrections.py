"""Replies that the user says a person would not give, kept for that person's twin."""

import json
import re
import time
from datetime import timedelta

from weloom_pipeline.errors import NotFound
from weloom_pipeline.store.people import accounts_of
from weloom_pipeline.store.record import Connection, rows, transaction
from weloom_pipeline.text.secrets import mask
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.records import Casting, Correction, Exchange

_COLUMNS = "correction_id, person_id, prompt, rejected, better, time"
_LONGEST, _MOST_IN_A_PROMPT = 2000, 20
_WHO = "她|他|ta|你|我|she|he|they|you|i"
_OBJECTION = (
    r"(?:不对|不是|不|no|nah)?[\s,，]*(?:"
    r"(?:{who})(?:才|根本|从来|是|可|肯定|绝对)?不会?(?:像?[这那][么样]|这麽)(?:说|讲)话?的?"
    r"|这?一?点?儿?[都也]?不像(?:{who})(?:会?说的话?|的语气|的口气)"
    r"|(?:{who}) (?:wouldn['’]?t|would not|would never|['’]d never) (?:say|talk like) (?:that|this|it like that)"
    r")[啊呀吧啦]?(?:$|[\s,，。.!！:：;；]+(?P<better>.*))"
)
_LEAD_IN = r"^(?:{who})?(?:一般|只|应该)?(?:会说|会回|\s?(?:would|['’]d) say)[\s:：,，]*"


def objection(text: str, name: str) -> str | None:
    """For a message such as 她不会这么说: what it offers instead, which may be nothing. For any other: None."""
    who = f"{re.escape(name)}|{_WHO}"
    found = re.fullmatch(_OBJECTION.replace("{who}", who), text.strip(), re.IGNORECASE | re.DOTALL)
    if found is None:
        return None
    return re.sub(_LEAD_IN.replace("{who}", who), "", found["better"] or "", flags=re.IGNORECASE).strip('“”"「」 ')


def add_correction(db: Connection, casting: Casting, exchange: Exchange, better: str) -> Correction:
    """A second correction of one reply replaces the first. An exchange that was never saved has the id 0."""
    person_id, until = casting.person_id, casting.until and casting.until.isoformat()
    texts = [mask(text.strip()[:_LONGEST]) for text in (exchange.text, " / ".join(exchange.reply.bubbles), better)]
    values = person_id, exchange.exchange_id or None, until, json.dumps(exchange.reply.accounts), *texts
    same = "person_id = ? and exchange_id is null and until is ? and prompt = ? and rejected = ?"
    insert = f"insert or replace into twin_corrections values (null, ?, ?, ?, ?, ?, ?, ?, ?) returning {_COLUMNS}"
    with transaction(db):
        db.execute(f"delete from twin_corrections where {same}", (person_id, until, *texts[:2]))
        return Correction(*rows(db, insert, *values, int(time.time()))[0])


def list_corrections(db: Connection, person_id: int, condition: str = "true", *values: object) -> list[Correction]:
    """The newest first."""
    statement = f"""
        select {_COLUMNS} from twin_corrections c
        where person_id in (select value from json_each(?)) and {condition} order by 1 desc"""
    ids = json.dumps([person_id, *accounts_of(db, person_id)])
    return [Correction(*row) for row in rows(db, statement, ids, *values)]


def corrections_for(persona: Persona) -> list[Correction]:
    """Only those made to twins that knew no more than this one, since a rejected reply can repeat what it knew."""
    until = persona.casting.until
    # A twin that stops in the middle of a day may not know the rest of it.
    if until is None and persona.scope.until is not None:
        until = persona.today.date() - timedelta(days=1)
    knew_no_more = """(?2 is null or until <= ?2) and not exists (
        select 1 from json_each(c.accounts) join accounts a on a.account_id = value where a.person_id != ?3)"""
    values = str(until) if until else None, persona.person_id
    return list_corrections(persona.db, persona.person_id, knew_no_more, *values)[:_MOST_IN_A_PROMPT]


def delete_correction(db: Connection, correction_id: int) -> None:
    if not rows(db, "delete from twin_corrections where correction_id = ? returning 1", correction_id):
        raise NotFound(f"There is no correction {correction_id}. See `weloom chat --corrections`.")
