"""Make one planned call: lay out what it reads, halve what the provider will not take, and verify the answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from weloom_pipeline.llm.calls import Usage
from weloom_pipeline.llm.client import ModelClient
from weloom_pipeline.llm.outcomes import Refused, Rejected, Split
from weloom_pipeline.reports.calls import Call
from weloom_pipeline.reports.claims import Claim, by_section, in_time_order
from weloom_pipeline.reports.history import read_messages
from weloom_pipeline.reports.material import Line, claim_lines, inert, lay_out, transcript
from weloom_pipeline.reports.notes import Bill, Cause, Gap, Note, load_notes
from weloom_pipeline.reports.planning import Planner
from weloom_pipeline.reports.verifying import check_not_refused, verify
from weloom_pipeline.text.tokens import estimate_tokens

# Six halvings narrow a chunk to about a dozen lines. A provider that refuses everything is not asked 127 times.
_DEEPEST, _MOST_FAILURES = 6, 20
_MOST_CARRIED = 48


class Question:
    """Reads the record when made. `ask` does not, so it can run on any thread."""

    def __init__(self, planner: Planner, call: Call) -> None:
        self.call, self._prompts, self._chinese = call, planner.prompts, planner.is_chinese(call.subject)
        db, zone = planner.db, planner.settings.zone
        self._children = load_notes(db, (child.key for child in call.children))
        self._messages = planner.histories.read(call.message_ids)
        self._chats = sorted(
            {chat for note in self._children for chat in note.chats} | {m.chat_id for m in self._messages}
        )
        cited = [message_id for note in self._children for claim in note.claims for message_id in claim.message_ids]
        evidence = {message.message_id: message for message in read_messages(db, cited)}
        sources = {
            c.key: c.subject.name[:40] for c in call.children if c.subject.person_id != 0 and call.step == "main"
        }
        share = self._prompts.child_tokens(call.step, len(call.children))
        self._lines = [
            line
            for note in self._children
            for line in claim_lines(sources.get(note.key, ""), note.claims, evidence, zone, share)
        ]
        said = transcript(self._messages, zone, chinese=self._chinese, longest=self._prompts.longest_message)
        if call.step == "persona":
            heading = "# 原话，出自：{}" if self._chinese else "# Their own words, from: {}"
            said = [replace(line, headings=(heading.format(inert(line.cites[0][0].chat)[:40]),)) for line in said]
        self._lines += said
        self._usage, self._dropped, self._failures = Usage(), Counter[str](), 0
        self._gaps: list[Gap] = []
        self._last_failure = ""

    def ask(self, client: ModelClient) -> Note:
        claims = self._ask(client, self._lines, 0) if self._lines else []
        faults = [self._fault(), *(note.fault for note in self._children)]
        own = [note for note in self._children if note.report_key == self.call.subject.key]
        if not claims and self.call.step != "persona":
            claims = self._carried_over()
        times = [time for note in self._children for time in note.times] + [m.create_time for m in self._messages]
        bill = Bill(
            sum((note.bill.usage for note in own), self._usage),
            sum((note.bill.cost for note in own), self._usage.cost(self._prompts.settings.ai)),
            dict(sum((Counter(note.bill.dropped) for note in own), self._dropped)),
            [gap for note in own for gap in note.bill.gaps] + self._gaps,
            sum(note.bill.messages_read for note in own) + len(self._messages),
        )
        sections = by_section(dict.fromkeys(claims)).values()
        return Note(
            key=self.call.key,
            report_key=self.call.subject.key,
            step=self.call.step,
            round=self.call.round,
            claims=[claim for listed in sections for claim in in_time_order(listed)],
            children=[note.key for note in self._children],
            chats=self._chats,
            times=(min(times, default=self.call.place), max(times, default=self.call.place)),
            model=self._prompts.settings.ai.model,
            prompts={name: digest for note in own for name, digest in note.prompts.items()}
            | self._prompts.hashes[self.call.step],
            bill=bill,
            fault=next(filter(None, faults), None),
        )

    def _ask(self, client: ModelClient, lines: Sequence[Line], depth: int) -> list[Claim]:
        material = lay_out(lines)
        # The plan sized this from lengths alone, and names and dates can make it longer.
        if estimate_tokens(material.text) > self._prompts.room and len(lines) > 1:
            return self._halves(client, lines, depth)
        request = self._prompts.request(self.call.step, self.call.subject, self._chinese, material.text)
        try:
            answer = client.complete(request, self._chats, check_not_refused)
        except Split as failure:
            self._failures += 1
            if len(lines) > 1 and depth < _DEEPEST and self._failures < _MOST_FAILURES:
                return self._halves(client, lines, depth + 1)
            return self._skip(lines, "refused" if isinstance(failure, Refused) else "too long", failure)
        except Rejected as failure:
            return self._skip(lines, "rejected", failure)
        claims, dropped = verify(answer.text, material, chinese=self._chinese, instructions=request.messages[0].text)
        self._usage += answer.usage
        self._dropped += dropped
        if dropped and not claims and self.call.step == "read":
            self._gaps.append(_gap(lines, "unverified"))
        return claims

    def _halves(self, client: ModelClient, lines: Sequence[Line], depth: int) -> list[Claim]:
        middle = len(lines) // 2
        return self._ask(client, lines[:middle], depth) + self._ask(client, lines[middle:], depth)

    def _skip(self, lines: Sequence[Line], cause: Cause, failure: Exception) -> list[Claim]:
        self._gaps.append(_gap(lines, cause))
        self._last_failure = str(failure)
        return []

    def _fault(self) -> str | None:
        """Why the next run must ask again: a request was rejected, or no part was answered at all."""
        unanswered = sum(gap.lines for gap in self._gaps if gap.cause != "unverified")
        must_retry = unanswered == len(self._lines) or any(gap.cause == "rejected" for gap in self._gaps)
        return self._last_failure if unanswered and must_retry else None

    def _carried_over(self) -> list[Claim]:
        """A merge that gave nothing usable must not lose what was verified before it."""
        turns = zip_longest(*(note.claims for note in self._children))
        return [claim for turn in turns for claim in turn if claim][:_MOST_CARRIED]


def _gap(lines: Sequence[Line], cause: Cause) -> Gap:
    messages = sorted((m for line in lines for cited in line.cites for m in cited), key=lambda m: m.create_time)
    first, last = messages[0], messages[-1]
    return Gap(cause, len(lines), first.message_id, last.message_id, (first.create_time, last.create_time))
