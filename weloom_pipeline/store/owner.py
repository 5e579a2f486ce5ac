"""Decide which accounts are the owner's, and what the user must be asked."""

import json
from collections.abc import Sequence

from weloom_pipeline.store.record import Connection, rows, value

# Accounts that one export calls its own while it shows another such account as someone else.
_RIVALS = """
    with claimed as (select distinct account_id from members where marked_self),
    pairs as (
        select mine.account_id as first, theirs.account_id as second
        from members theirs join members mine using (chat_id)
        where theirs.marked_other and theirs.account_id in claimed and mine.marked_self and first != second)
    select first, second from pairs union select second, first from pairs
"""


def settle_owner(db: Connection, owner_names: Sequence[str]) -> None:
    """The user's word comes first, then an export's own marker, then WELOOM_OWNER_NAME."""
    chosen = dict(rows(db, "select account_id, owner_choice from accounts where owner_choice is not null"))
    claims = dict(rows(db, "select account_id, count(*) from members where marked_self group by 1"))
    statement = "select account_id from account_names where lower(name) in (select lower(value) from json_each(?))"
    named = {account for (account,) in rows(db, statement, json.dumps(list(owner_names)))}
    others = {account for (account,) in rows(db, "select distinct account_id from members where marked_other")}

    def standing(account: int) -> tuple[int, bool, int]:
        return chosen.get(account, 0.5), account in named, claims[account]

    outranked = {account for account, rival in rows(db, _RIVALS) if standing(account) <= standing(rival)}
    owners = ((claims.keys() - outranked) | (named - others - claims.keys())) - chosen.keys()
    owners |= {account for account, is_owner in chosen.items() if is_owner}
    wanted = "account_id in (select value from json_each(?1))"
    db.execute(f"update accounts set is_owner = {wanted} where is_owner != ({wanted})", (json.dumps(list(owners)),))


def owner_questions(db: Connection) -> list[str]:
    """What only the user can settle, each with the command or setting that does."""
    questions = []
    unsettled = f"""
        select distinct a.platform || ':' || a.source_id || ' (' || a.name || ')' from ({_RIVALS})
        join accounts a on a.account_id = first join accounts b on b.account_id = second
        where a.owner_choice is null and b.owner_choice is null order by 1"""
    if rivals := [label for (label,) in rows(db, unsettled)]:
        questions.append(
            f"An export seems to come from the other side of a chat. Which of {', '.join(rivals)} is yours? "
            "Answer with `weloom people owner ACCOUNT`."
        )
    unmarked = """
        select count(*) from (select 1 from members join accounts using (account_id)
        group by chat_id having not max(is_owner or marked_self or marked_other))"""
    if count := value(db, unmarked):
        questions.append(
            f"{count} chat(s) do not say which speaker is you. Set WELOOM_OWNER_NAME in .env to your name there, "
            "or run `weloom people owner ACCOUNT`."
        )
    return questions
