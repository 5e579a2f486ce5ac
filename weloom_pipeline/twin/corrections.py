"""Replies that the user says a person would not give, kept for that person's twin."""

import json
import re
import time
from datetime import timedelta

from weloom_pipeline.errors import NotFound
from weloom_pipeline.store.people import accounts_of
from weloom_pipeline.store.record import Connection, rows
from weloom_pipeline.text.secrets import mask
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.records import Casting, Correction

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


def add_correction(
    db: Connection, casting: Casting, prompt: str, bubbles: list[str], better: str, exchange_id: int | None = None
) -> Correction:
    """A second correction of one exchange replaces the first."""
    texts = [mask(text.strip()[:_LONGEST]) for text in (prompt, " / ".join(bubbles), better)]
    statement = f"insert or replace into twin_corrections values (null, ?, ?, ?, ?, ?, ?, ?) returning {_COLUMNS}"
    until = casting.until and casting.until.isoformat()
    return Correction(*rows(db, statement, casting.person_id, exchange_id, until, *texts, int(time.time()))[0])


def list_corrections(db: Connection, person_id: int, until: str | None = None, limit: int = -1) -> list[Correction]:
    """The newest first. With `until`, only those of twins that knew no more than that day."""
    statement = f"""
        select {_COLUMNS} from twin_corrections
        where person_id in (select value from json_each(?1)) and (?2 is null or until <= ?2) order by 1 desc limit ?3"""
    ids = json.dumps([person_id, *accounts_of(db, person_id)])
    return [Correction(*row) for row in rows(db, statement, ids, until, limit)]


def corrections_for(persona: Persona) -> list[Correction]:
    until = persona.casting.until
    # A twin that stops in the middle of a day may not know the rest of it.
    if until is None and persona.scope.until is not None:
        until = persona.today.date() - timedelta(days=1)
    return list_corrections(persona.db, persona.person_id, str(until) if until else None, _MOST_IN_A_PROMPT)


def delete_correction(db: Connection, correction_id: int) -> None:
    if not rows(db, "delete from twin_corrections where correction_id = ? returning 1", correction_id):
        raise NotFound(f"There is no correction {correction_id}. See `weloom chat --corrections`.")
