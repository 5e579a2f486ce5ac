"""Keep what was forgotten out of an import, and note which export holds which chat."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl

from weloom_pipeline.stages.identity import Identities, Session
from weloom_pipeline.stages.quoting import Reply, find_quoting
from weloom_pipeline.stages.work import StagedExport, StagedFile, Work
from weloom_pipeline.store import forgotten as keys
from weloom_pipeline.store.raw import pack, without
from weloom_pipeline.store.record import rows, transaction, value
from weloom_pipeline.vocabulary import RECORDS_PER_BLOCK, WEEK, Kind

_FOOTPRINTS_NEEDED = 2


@dataclass
class Withheld:
    rows: int = 0
    exports: set[int] = field(default_factory=set)


class _Tombstone(NamedTuple):
    create_time: int
    sender_key: int
    msg_type: str
    id_key: int | None
    content_check: int
    words_check: int
    is_gone: bool


def withhold_forgotten(work: Work, identities: Identities) -> Withheld:
    """Take forgotten chats, people and messages out of staging and `identities`. The record is only read."""
    withheld = Withheld()
    if not value(work.db, "select 1 from forgettings"):
        return withheld
    buried = {key for (key,) in rows(work.db, "select key from tombstones")}
    account_keys = {number: keys.account_key(a.platform, a.source_id) for number, a in identities.accounts.items()}
    accounts = {number for number, key in account_keys.items() if key in buried}
    chats = _forgotten_chats(work, identities, buried, accounts)
    if whole := [export for export, chat_id in identities.chat_of.items() if chat_id in chats]:
        _drop(work, withheld, "export in (from chosen)", whole)

    senders: dict[int, dict[str, int]] = defaultdict(dict)
    for (export, sender), account in identities.account_of.items():
        senders[export][sender] = account
    tombstones = _message_tombstones(work, identities)
    for export, chat_id in identities.chat_of.items():
        silenced = [sender for sender, account in senders[export].items() if account in accounts]
        if chat_id in chats or not (silenced or tombstones[chat_id]):
            continue
        sender_keys = {sender: account_keys[account] for sender, account in senders[export].items()}
        matched = _match(work, export, chat_id, tombstones[chat_id], sender_keys)
        theirs = f"select raw_ref, sender_name from parsed where export = {export} and sender in (from silenced)"
        spoken = work.staging.query(theirs, silenced=pl.DataFrame({"sender": silenced}, {"sender": pl.String}))
        gone = [*spoken["raw_ref"], *(ref for ref, tombstone in matched.items() if tombstone.is_gone)]
        names = set(spoken["sender_name"].drop_nulls())
        if quoting := _quoting(work, export, gone, names, tombstones[chat_id]) - {*gone, *matched}:
            _strip_quotations(work, quoting)
            withheld.exports.add(export)
        _drop(work, withheld, "raw_ref in (from chosen)", [*gone, *matched])
    _prune(identities, chats, accounts)
    return withheld


def note_exports(
    work: Work, files: list[StagedFile], exports: list[StagedExport], identities: Identities, withheld: Withheld
) -> None:
    """Record each file's chats, and hide the path of a file that holds only forgotten ones: it may be their name."""
    db = work.db
    with transaction(db):
        db.executemany("delete from export_chats where digest = ?", {(files[e.file].digest,) for e in exports})
        db.executemany(
            "insert or ignore into export_chats values (?, ?)",
            ((files[e.file].digest, identities.chat_of[e.number]) for e in exports if e.number in identities.chat_of),
        )
        db.executemany(
            "insert or ignore into withheld_exports values (?)",
            ((files[e.file].digest,) for e in exports if e.number in withheld.exports),
        )
    hidden = {digest for (digest,) in rows(db, keys.WHOLLY_FORGOTTEN_EXPORTS)}
    for file in files:
        if file.digest in hidden:
            file.path = keys.hidden_path(file.path)


def _forgotten_chats(work: Work, identities: Identities, buried: set[int], accounts: set[int]) -> set[int]:
    """A chat that the record has was not forgotten, however much it resembles one that was."""
    known = {chat_id for (chat_id,) in rows(work.db, "select chat_id from sessions")}
    with_them = {chat_id for chat_id, account in identities.members if account in accounts}
    return {
        chat_id
        for chat_id, session in identities.sessions.items()
        if buried
        and chat_id not in known
        and (
            (not session.is_group and chat_id in with_them)
            or not buried.isdisjoint(_keys_of(session))
            or (session.is_provisional and _has_footprints(work, identities, session, buried))
        )
    }


def _keys_of(session: Session) -> list[int]:
    """The counterparts of the keys that `archive/tombstones.py` leaves."""
    platform, source, exporter = session.platform, session.source_account_id, session.exporter_id
    found = [keys.title_key(platform, session.display_name, had_no_id=True)]
    if session.is_provisional:
        found.append(keys.title_key(platform, session.display_name))
    if session.is_group or not exporter:
        return [*found, keys.chat_key(platform, source, keys.ANYONE)]
    return [*found, *(keys.chat_key(platform, *ids) for ids in ((source, exporter), (source,), (exporter, source)))]


def _has_footprints(work: Work, identities: Identities, session: Session, buried: set[int]) -> bool:
    exports = [export for export, chat_id in identities.chat_of.items() if chat_id == session.chat_id]
    said = work.staging.query(f"select create_time, content from parsed where export in (select unnest({exports}))")
    footprints = {keys.footprint_key(session.platform, *row) for row in said.iter_rows()}
    return len(footprints & buried) >= _FOOTPRINTS_NEEDED


def _message_tombstones(work: Work, identities: Identities) -> dict[int, list[_Tombstone]]:
    """By staged chat. The key serves for a chat that was itself forgotten and has come back under a new number."""
    by_key = {
        keys.chat_key(session.platform, session.source_account_id, session.exporter_id): chat_id
        for chat_id, session in identities.sessions.items()
    }
    found = defaultdict(list)
    statement = f"select chat_id, chat_key, {', '.join(_Tombstone._fields)} from message_tombstones"
    for chat_id, key, *fields in rows(work.db, statement):
        found[chat_id if chat_id in identities.sessions else by_key.get(key, 0)].append(_Tombstone(*fields))
    return found


def _match(
    work: Work, export: int, chat_id: int, tombstones: list[_Tombstone], sender_keys: dict[str, int]
) -> dict[int, _Tombstone]:
    """The staged rows that are these messages, as the merge would pair them: by id, then text, then type."""
    by_id = {tombstone.id_key: tombstone for tombstone in tombstones if tombstone.id_key is not None}
    matched = {}
    if by_id:
        with_ids = f"select raw_ref, source_id from parsed where export = {export} and source_id is not null"
        for ref, source_id in work.staging.query(with_ids).iter_rows():
            if tombstone := by_id.get(keys.key_of(source_id)):
                matched[ref] = tombstone
    seconds = defaultdict(list)
    statement = f"""
        with own as (from parsed where export = {export})
        select raw_ref, create_time, sender, source_id, msg_type, content,
            kind = {Kind.TEXT.value} and create_time in (
                (select min(create_time) from own), (select max(create_time) from own)) as is_edge
        from own where create_time in (from chosen) order by raw_ref"""
    times = _chosen([tombstone.create_time for tombstone in tombstones])
    for row in work.staging.query(statement, chosen=times).iter_rows(named=True):
        seconds[row["create_time"]].append(row)

    def has_its_text(row: dict[str, Any], tombstone: _Tombstone) -> bool:
        return keys.check_of(row["content"]) == tombstone.content_check

    def has_its_type(row: dict[str, Any], tombstone: _Tombstone) -> bool:
        """Unless the row is another that the record holds, or typed text in a second that the export may have cut."""
        recorded = "select 1 from message_rows where chat_id = ? and create_time = ? and content is ?"
        return (
            (sender_keys.get(row["sender"], 0), row["msg_type"]) == (tombstone.sender_key, tombstone.msg_type)
            and not row["is_edge"]
            and not value(work.db, recorded, chat_id, row["create_time"], row["content"])
        )

    met = set(map(id, matched.values()))
    for is_alike in (has_its_text, has_its_type):
        for tombstone in tombstones:
            for row in seconds[tombstone.create_time]:
                is_taken = id(tombstone) in met or row["raw_ref"] in matched or (tombstone.id_key and row["source_id"])
                if not is_taken and is_alike(row, tombstone):
                    matched[row["raw_ref"]] = tombstone
                    met.add(id(tombstone))
    return matched


def _quoting(work: Work, export: int, gone: list[int], names: set[str], tombstones: list[_Tombstone]) -> set[int]:
    replies = work.staging.query(
        f"""select raw_ref, reply_to, quoted, content, words, create_time from parsed
        where export = {export} and (quoted is not null or reply_to is not null)"""
    )
    if not replies.height:
        return set()
    chosen = _chosen(gone)
    said = work.staging.query(
        "select source_id, words, content from parsed where raw_ref in (from chosen)", chosen=chosen
    )

    def still_said(texts: list[str]) -> pl.Series:
        statement = f"""
            select distinct trim(coalesce(words, content)) as text from parsed
            where export = {export} and raw_ref not in (from chosen) and text in (from texts)"""
        return work.staging.query(statement, chosen=chosen, texts=pl.DataFrame({"text": texts}))["text"]

    texts = pl.concat([said["words"], said["content"]]).drop_nulls()
    found = find_quoting(
        (Reply(*row[:-1]) for row in replies.iter_rows()), set(said["source_id"].drop_nulls()), texts, names, still_said
    )
    # An export that begins after a forgotten message may still quote it.
    id_keys = {tombstone.id_key for tombstone in tombstones if tombstone.is_gone}
    times = defaultdict(list)
    for tombstone in tombstones:
        if tombstone.is_gone:
            times[tombstone.words_check].append(tombstone.create_time)
    for ref, reply_to, quoted, _, _, time in replies.iter_rows() if times else ():
        follows_one = quoted and any(0 <= time - then < WEEK for then in times.get(keys.check_of(quoted), ()))
        if follows_one or (reply_to and keys.key_of(reply_to) in id_keys):
            found.add(ref)
    return found


def _strip_quotations(work: Work, refs: set[int]) -> None:
    """Leave these rows their senders' own words, and no original record."""
    work.staging.run(
        """update parsed set content = coalesce(words, content), words = null, quoted = null
        where raw_ref in (from chosen)""",
        chosen=_chosen(list(refs)),
    )
    for block, in_block in groupby(sorted(refs), lambda ref: ref // RECORDS_PER_BLOCK):
        indexes = {ref % RECORDS_PER_BLOCK for ref in in_block}
        records = work.staging.query(f"select records from blocks where block = {block}").item()
        blanked = without(records, indexes) or pack(json.dumps([None] * RECORDS_PER_BLOCK).encode())
        statement = f"update blocks set records = (from blanked) where block = {block}"
        work.staging.run(statement, blanked=pl.DataFrame({"records": [blanked]}))


def _drop(work: Work, withheld: Withheld, condition: str, numbers: list[int]) -> None:
    chosen = _chosen(numbers)
    counts = work.staging.query(f"select export, count(*) from parsed where {condition} group by 1", chosen=chosen)
    for export, count in counts.iter_rows():
        withheld.exports.add(export)
        withheld.rows += count
    work.staging.run(f"delete from parsed where {condition}", chosen=chosen)


def _chosen(numbers: list[int]) -> pl.DataFrame:
    return pl.DataFrame({"number": numbers}, {"number": pl.Int64})


def _prune(found: Identities, chats: set[int], accounts: set[int]) -> None:
    found.sessions = {chat_id: session for chat_id, session in found.sessions.items() if chat_id not in chats}
    found.chat_of = {export: chat_id for export, chat_id in found.chat_of.items() if chat_id not in chats}
    found.members = {
        key: marks for key, marks in found.members.items() if key[0] not in chats and key[1] not in accounts
    }
    left = {account for _, account in found.members}
    found.accounts = {number: account for number, account in found.accounts.items() if number in left}
    found.names = {(account, name) for account, name in found.names if account in left}
    found.account_of = {key: account for key, account in found.account_of.items() if account in left}
