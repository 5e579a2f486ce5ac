"""Another member's export may number a chat's messages its own way. It is then matched by time and text instead."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from weloom_pipeline.sources.rows import IdScope
from weloom_pipeline.stages.overlaps import REUSED_ID, SAME_MESSAGE, SAME_MOMENT, holders_of, numbers
from weloom_pipeline.stages.sightings import Sighting
from weloom_pipeline.stages.work import Work


def drop_foreign_ids(
    work: Work, sightings: Sequence[Sighting], foreign: set[int], chat_of: Mapping[int, int], recorded: Collection[int]
) -> None:
    """`foreign` holds the exports known to come from another account than their chat did."""

    def meeting(asking: list[Sighting], match: str, *, only_earlier: bool = False) -> set[int]:
        """Those that have such a match among their own chat's other rows."""
        chats = {chat_of[seen.number] for seen in asking}
        native = [number for number, chat_id in chat_of.items() if chat_id in chats and number not in foreign]
        return {
            number
            for number, holders in holders_of(work, asking, native, chats, match).items()
            for is_export, other in holders
            if (chat_of[other] if is_export else other) == chat_of[number]
            and not (only_earlier and is_export and other > number)
        }

    # One Telegram group exported alone does not say whose export it is, so there only the rows can tell.
    copies = Counter([*chat_of.values(), *recorded])
    unsigned = [
        seen
        for seen in sightings
        if seen.chat.id_scope is IdScope.EXPORTER and not seen.exporter and copies[chat_of[seen.number]] > 1
    ]
    renumbered = meeting(unsigned, SAME_MOMENT, only_earlier=True) - meeting(unsigned, SAME_MESSAGE)
    clashing = renumbered | meeting(unsigned, REUSED_ID, only_earlier=True)
    # Ids that are the platform's own stand if one of them is in the chat already.
    worldwide = [seen for seen in sightings if seen.number in foreign and seen.chat.id_scope is IdScope.PLATFORM]
    if unproven := (foreign | clashing) - meeting(worldwide, SAME_MESSAGE):
        work.staging.run(
            """update parsed set source_id = null, reply_to = if(export in (from worldwide), reply_to, null)
            where export in (from unproven)""",
            worldwide=numbers([seen.number for seen in worldwide]),
            unproven=numbers(unproven),
        )
