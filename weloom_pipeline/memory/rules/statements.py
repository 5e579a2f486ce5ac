"""Facts and preferences: what one clause says about its subject."""

import re

from weloom_pipeline.memory.keys import essence, normal_key
from weloom_pipeline.memory.model import USER, Candidate
from weloom_pipeline.memory.rules import things
from weloom_pipeline.memory.rules.clauses import Clause
from weloom_pipeline.memory.rules.cues import FOR_NOW, FORMER
from weloom_pipeline.memory.rules.phrasings import POSSESSED, RULES, Rule

# What a clause may be about without being anything lasting.
_PASSING = re.compile(
    r"^(?:你|您|他|她|它|这|那|说|想|在想|觉得|就[好行]|死|的话|的人|真的?|来|不是|认真|故意|随便|意思|错"
    r"|第.[个种版]|天|个[鬼屁头]|问题|看法|想法|理解|感觉|建议|回答|锅)"
    r"|^(?:you|your|it|that|this|these|those|him|her|them|what|how|when|the way|the idea"
    r"|the (?:first|second|third|last|other|new)|to (?:know|ask|say|think|see)|bad|point|question"
    r"|guess|fault|mistake|pleasure|problem|idea|no |a (?:bit|little|lot|question|feeling|look|quick)"
    r"|an idea)(?![a-z])|^\W*$"
)
_CHANGED = re.compile(r"了|起|开始|生日|\b(?:moved|started|joined|quit|got|turned|birthday|adopted|diagnosed)\b")
_AT_THE_TIME = re.compile(r"(?:\d\d|[去前那])年[住在]|时候?[住在]")
# Only the capital tells a name from a mood, and only the ending from a nationality.
_INTRODUCTION = re.compile(
    r"I(?:['’]m| am) ([A-Z][a-z]+(?: [A-Z][a-z]+)?)(?<!ese|ian|can|ish|nch|tch|man|ean|ing|lim|rry)"
)
_COMPILED = [(rule, re.compile(rule.pattern)) for rule in (*RULES, POSSESSED)]
_STATE = re.compile(
    r"(?:(?:really|very|pretty|a bit|still|always|never|just|such) |\w+(?:ful|less|ous|ky|zy|sy|py)$|dead"
    r"|fine|ok|good|bad|great|slow|broken|full|empty|late|down|off|on|here|below|above|attached|ready|cold"
    r"|a mess|sore|terrible|awful)\b"
)


def statement(clause: Clause, subject: str | None, is_sure: bool, message: str) -> Candidate | None:
    """`subject` is the clause's own, or the one it takes over from the clause before.

    Rules that would fit anyone need it to be sure: in 我捡的猫，叫年糕 it is not the speaker who is named.
    """
    if FOR_NOW.search(clause.plain) and not _CHANGED.search(clause.plain):
        return None
    if name := _INTRODUCTION.fullmatch(clause.text):
        return Candidate(text=clause.text, quote=clause.text, key="name", value=name[1], importance=0.9)
    # English with no subject is an order or a remark, unless it ends on the speaker: "jazz is my thing".
    is_subjectless = subject is None and clause.plain.isascii() and not re.search("my (?:fav|thing|jam)", clause.plain)
    for rule, pattern in _COMPILED:
        found = pattern.match(clause.timed_predicate if rule.keeps_times else clause.predicate)
        is_unknown = (rule.needs_subject and not is_sure) or is_subjectless
        if not found or (is_unknown and rule.key != "nickname") or not re.search(rule.beside, message):
            continue
        groups = {name: text for name, text in found.groupdict().items() if text}
        attribute = groups.pop("k", None) or groups.pop("j", "")
        value = next(iter(groups.values()), "*")
        if rule is POSSESSED and (
            _STATE.match(value)
            or "right now" in clause.plain
            or (not re.match(r"(?:my|our)$", clause.subject_words) and "'s" not in found[0])
        ):
            continue
        # Where the thing comes first, as in 香菜不吃, it may be a person.
        if ("topic" in groups and things.opens_with_someone(value)) or not _suits(rule, value, clause):
            continue
        if (value != "*" and _PASSING.match(value)) or (attribute and _PASSING.match(attribute)):
            return None
        key = _key(rule, attribute, value)
        value = rule.value if rule.key.endswith(":") else value
        # What was once so is worth keeping, but is no candidate for what is so now.
        is_dated = key in ("residence", "employer") and not _CHANGED.search(clause.plain)
        was_so = FORMER.search(clause.plain) or (is_dated and _AT_THE_TIME.search(clause.plain))
        is_former = bool(was_so) and rule.key not in ("hometown", "birthday")
        return Candidate(
            text=clause.text,
            quote=clause.text,
            kind=rule.kind,
            subject=subject or USER,
            key=f"former:{key} {essence(value)}" if is_former else key,
            value=value,
            importance=0.4 if is_former else rule.importance,
            effect="state" if is_former else rule.effect,
        )
    return None


def _suits(rule: Rule, value: str, clause: Clause) -> bool:
    if rule.needs_capital:
        return things.is_capitalised(value, clause.text)
    return not rule.needs_place or things.is_place(value)


def _key(rule: Rule, attribute: str, value: str) -> str:
    if rule.key.endswith(":"):
        thing = re.sub(
            r"^(?:[吃喝看听玩用打抽]|(?:to )?(?:eat|drink)(?:ing)? )(?=.)| (?:a lot|so much|very much)$", "", value
        )
        return rule.key + essence(thing)
    key = things.device_key(value) if rule.key == "device" else normal_key(rule.key + attribute)
    # A floor or a club adds to what is known, and must not replace an address or an employer.
    return key if key and things.fits(key, value) else f"fact:{essence(value)}"
