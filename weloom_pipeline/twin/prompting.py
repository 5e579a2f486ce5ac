"""Fit a persona, the conversation and the evidence into one prompt within the token budget."""

import re
from collections.abc import Sequence

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.calls import Request, Said, ToolCall
from weloom_pipeline.llm.prompts import fence, render
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.messages import Message
from weloom_pipeline.text.tokens import estimate_tokens
from weloom_pipeline.twin.corrections import corrections_for
from weloom_pipeline.twin.evidence import Finding, clipped, line_of
from weloom_pipeline.twin.persona import Persona
from weloom_pipeline.twin.records import History, Plan, Reply

# Shares of what the budget leaves after the rules and the message. Evidence gets all that the others do not use.
_PROFILE, _CORRECTIONS, _SUMMARY, HISTORY, _SAMPLES = 0.2, 0.08, 0.08, 0.2, 0.15
_MESSAGE_SHARE = 0.4
_SECTION_TOKENS = 200
"""Room for the fences and lead-ins of the sections, which a prompt without them does not show."""


def budget_of(settings: Settings) -> int:
    return min(settings.chat.budget_tokens, settings.ai.context_tokens - settings.ai.answer_tokens)


def check_message(settings: Settings, text: str) -> None:
    if not text.strip():
        raise WeLoomError("The message is empty. Say something.")
    if (tokens := estimate_tokens(text)) > (most := _MESSAGE_SHARE * budget_of(settings)):
        raise WeLoomError(
            f"The message is about {tokens:.0f} tokens and at most {most:.0f} fit. "
            "Send it in parts, or raise WELOOM_CHAT_BUDGET_TOKENS."
        )


def turn_tokens(turn: tuple[str, list[str]]) -> float:
    return 8 + estimate_tokens(turn[0] + "\n".join(turn[1]))


class Prompt:
    """One prompt as it fills. What goes in is noted in the reply, as its evidence and for `forget`."""

    def __init__(self, persona: Persona, reply: Reply) -> None:
        self._persona, self._reply = persona, reply
        self._shown: set[int | tuple[str, str]] = set()
        self.messages: list[Said] = []

    def open(
        self, text: str, history: History, plan: Plan, findings: Sequence[Finding], budget: float, *, has_tools: bool
    ) -> None:
        """What never changes comes first, for the provider's prefix cache; the evidence goes with the last message."""
        persona = self._persona

        def written(turns: Sequence[Said] = (), **sections: str) -> list[Said]:
            values = dict.fromkeys(("profile", "corrections", "summary", "samples", "evidence"), "") | sections
            voice, today = persona.voice, persona.today
            facts = {
                "chinese": voice.is_chinese,
                "name": _label(persona.name),
                "listener": _label(persona.listener) if persona.listener_id is not None else "",
                "today": f"{today:%Y-%m-%d}",
                "weekday": today.weekday(),
                "phrases": [_label(phrase) for phrase in voice.phrases[:8]],
                "addresses": [_label(address) for address in voice.addresses],
                "has_tools": has_tools,
                "plan": plan,
                "message": text,
            }
            system, last = (render(persona.settings, name, **facts, **values) for name in ("chat.system", "chat.turn"))
            return [Said("system", system), *turns, Said("user", last)]

        self.messages = written()
        room = budget - Request(messages=self.messages).tokens - _SECTION_TOKENS
        if room <= 0:
            return
        turns, older = _recent(history, HISTORY * room)
        sections = {
            "profile": _lines_within(persona.profile.splitlines(), _PROFILE * room),
            "corrections": _lines_within(self._corrections(), _CORRECTIONS * room),
            "summary": _summary(history.summary, older, _SUMMARY * room),
            "samples": self.show([f for f in findings if f.kind == "sample"], _SAMPLES * room),
        }
        self._reply.saw_derived_text |= bool(sections["profile"] or sections["corrections"])
        room -= sum(map(estimate_tokens, sections.values())) + sum(turn.tokens for turn in turns)
        evidence = self.show([finding for finding in findings if finding.kind != "sample"], room)
        self.messages = written(turns, evidence=evidence, **sections)

    def show(self, findings: Sequence[Finding], room: float) -> str:
        """As many as fit, best first. A scene that does not fit whole is tried as its one best message."""
        blocks: dict[tuple[str, str], list[Message]] = {}
        best, neighbours = list[int](), list[int]()
        for finding in findings:
            key = finding.heading, finding.text
            unseen = [message for message in finding.messages if message.message_id not in self._shown]
            if not unseen and (finding.messages or key in self._shown):
                # Shown already, beside a better hit.
                best += finding.message_ids if finding.messages else []
                continue
            for messages in (unseen, [message for message in unseen if message.message_id in finding.message_ids]):
                if (messages or not unseen) and (tokens := estimate_tokens(_block(*key, messages)) + 1) <= room:
                    room -= tokens
                    # Scenes of one chat on one day are read together, in order.
                    blocks.setdefault(key, []).extend(messages)
                    shown = [message.message_id for message in messages]
                    self._shown.update([*shown, key])
                    self._reply.seen_messages.update(finding.message_ids, shown)
                    self._reply.saw_derived_text |= finding.kind in ("report", "memory", "contact")
                    best += finding.message_ids if finding.kind != "sample" else []
                    neighbours += shown
                    break
        self._reply.evidence = list(dict.fromkeys([*self._reply.evidence, *best, *neighbours]))
        return "\n".join(_block(*key, messages) for key, messages in blocks.items())

    def add_results(self, results: Sequence[tuple[ToolCall, Sequence[Finding], str]], plan: Plan, room: float) -> None:
        """Each call's findings, after its fault if it had one, within `room` tokens in all."""
        persona = self._persona
        # After a page of evidence, models slip into describing it.
        facts = {"chinese": persona.voice.is_chinese, "name": _label(persona.name), "plan": plan}
        reminder = render(persona.settings, "chat.resume", **facts)
        each = (room - estimate_tokens(reminder)) / len(results) - 25
        for number, (call, findings, fault) in enumerate(results, 1):
            shown = self.show(findings, each - estimate_tokens(fault))
            found = fence(shown, "evidence") if shown else "Nothing new was found."
            text = "\n".join(filter(None, [fault, found, reminder if number == len(results) else ""]))
            self.messages.append(Said("tool", text, call_id=call.id))

    def _corrections(self) -> list[str]:
        return [
            " ".join(
                f"{mark} {clipped(words, 100)}"
                for mark, words in (("Q:", fix.prompt), ("✗", fix.rejected), ("✓", fix.better))
                if words
            )
            for fix in corrections_for(self._persona)
        ]


def _block(heading: str, text: str, messages: Sequence[Message]) -> str:
    in_order = sorted(messages, key=lambda message: (message.create_time, message.message_id))
    return "\n".join(filter(None, [f"# {heading}", text, *map(line_of, in_order)]))


def _label(name: str) -> str:
    """A name that stays inside the quotes a template puts round it."""
    return re.sub(r'[「」"<>]', "", clipped(name, 40))


def _recent(history: History, room: float) -> tuple[list[Said], list[str]]:
    """The latest turns that fit, and what the user said before those."""
    turns: list[Said] = []
    older = list(history.turns)
    while older:
        said, bubbles = older[-1]
        # The last turn is what "that" refers to, so a long one is cut rather than dropped.
        if not turns and turn_tokens(older[-1]) > room:
            said, bubbles = clipped(said, int(room / 2)), [clipped(" ".join(bubbles), int(room / 2))]
        if (room := room - turn_tokens((said, bubbles))) < 0:
            break
        older.pop()
        turns[:0] = [Said("user", said), Said("assistant", "\n".join(bubbles) or "…")]
    return turns, [said for said, _ in older]


def _summary(summary: str, older: Sequence[str], room: float) -> str:
    """The saved summary, then the gist of the turns that are neither in it nor shown."""
    summary = clipped(summary, int(room * (1.1 if older else 1.6)))
    gists = _lines_within([f"- {clipped(said, 50)}" for said in reversed(older)], room - estimate_tokens(summary))
    return "\n".join([summary, *reversed(gists.splitlines())]).strip()


def _lines_within(lines: Sequence[str], room: float) -> str:
    kept = []
    for line in filter(str.strip, lines):
        if (tokens := estimate_tokens(line) + 0.3) <= room:
            room -= tokens
            kept.append(line)
    return "\n".join(kept)
