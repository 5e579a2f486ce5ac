"""Extraction without a model, by Chinese and English rules. It quotes what was said and rewords nothing."""

import re
from datetime import tzinfo

from msgspec.structs import replace

from weloom_pipeline.memory.model import USER, Candidate, Domain, Source
from weloom_pipeline.memory.rules import cues, doings, replies, things
from weloom_pipeline.memory.rules.clauses import OTHER, Sentence, sentences
from weloom_pipeline.memory.rules.descriptions import self_description
from weloom_pipeline.memory.rules.statements import statement
from weloom_pipeline.text.terms import fold

_MOST_CANDIDATES = 50
_NOTE = re.compile(
    r"(?:请|你)?(?:记住|记一?下|帮我记[一下着住]*)[:, ]?.{4}|(?:please )?(?:remember|note)(?: that|:) .{6}"
)
_LIST_HEADING = re.compile(r"^.{0,12}(?:待办|任务|清单|要做的事?|计划|to-?do|tasks)[^\n:：]{0,6}[:：]", re.IGNORECASE)
_LIST_MARK = re.compile(r"\n\s*[-*•]?|(?<![\d.])\d{1,2}[.、)）](?!\d)|[;；]")


def extract(source: Source, zone: tzinfo) -> list[Candidate]:
    found = _listed_tasks(source, zone)
    message = fold(f"{replies.question_before(source)},{source.text[:500]}")
    for sentence in [] if found else sentences(source, zone):
        found += _read(sentence, message)
        if len(found) >= _MOST_CANDIDATES:
            break
    return found or _replied(source, zone)


def _read(sentence: Sentence, message: str) -> list[Candidate]:
    if cues.UNREAL.search(sentence.plain):
        return []
    found = [replace(candidate, domain=_domain(candidate)) for candidate in _best_reading(sentence, message)]
    if not cues.HEDGE.search(sentence.plain):
        return found
    # A doubt must not displace or close what is known.
    return [replace(doubt, confidence=0.5, key="") for doubt in found if doubt.effect == "state"]


def _best_reading(sentence: Sentence, message: str) -> list[Candidate]:
    """A sentence may be a rule, a routine, a plan or an event as a whole, and its clauses may state facts."""
    facts = _facts(sentence, message)
    keys = {fact.key for fact in facts}
    if "nickname" in keys:
        return facts
    if whole := doings.directive(sentence) or doings.routine(sentence) or doings.change_of_plan(sentence):
        # 我上个月搬到了成都 only looks like a change of plan.
        if facts and whole.effect != "state":
            return facts
        return [*(fact for fact in facts if fact.quote != whole.quote), whole]
    # A birthday is a fact, whenever it next comes.
    if "birthday" not in keys and (planned := doings.plan(sentence)):
        # 下个月搬到成都 is a plan, and no fact yet.
        times = [sentence.text[slice(*when.span)] for when in sentence.future]
        untimed = [fact for fact in facts if not any(time in fact.quote for time in times)]
        return [*(fact for fact in untimed if fact.quote != planned.quote), planned]
    if facts:
        return facts
    if told := doings.event(sentence) or _note(sentence):
        return [told]
    # Among friends most of what people say of themselves is passing; an assistant is told it for a reason.
    return [*filter(None, map(self_description, sentence.clauses))] if sentence.is_to_assistant else []


def _domain(candidate: Candidate) -> Domain:
    if candidate.subject not in (USER, "cat", "dog"):
        return "family"
    return "work" if candidate.key in ("employer", "occupation") else cues.domain_of(candidate.text.lower())


def _facts(sentence: Sentence, message: str) -> list[Candidate]:
    """A clause with no subject of its own is about whoever the one before it was about."""
    found: list[Candidate] = []
    subject, words, has_stranger, is_linked = None, "", False, False
    for clause in sentence.clauses:
        is_pronoun = clause.subject_words in ("她", "他", "它", "he", "she") and subject not in (None, USER)
        if clause.subject and not is_pronoun:
            subject, words = clause.subject, clause.subject_words
        is_nickname = re.search("叫我|喊我|称呼我|call me", clause.plain)
        is_sure = bool(clause.subject or is_linked)
        about = USER if is_nickname else subject
        fact = None if about == OTHER else statement(clause, about, is_sure, message)
        is_linked = bool(fact and not fact.key.startswith("pet:")) or not clause.predicate
        if fact and not (subject is None and has_stranger):
            is_named = subject in (None, clause.subject)
            found.append(fact if is_named else replace(fact, text=_led_by(words, fact.text)))
        # 小王换工作了，住在北京: an unknown opening may be someone's name.
        has_stranger = has_stranger or (not fact and _may_name_someone(clause.predicate))
    # 从腾讯离职，下家是美团: the new value closes the old one by itself.
    stated = {(fact.subject, fact.key) for fact in found if fact.effect == "state"}
    return [fact for fact in found if fact.effect == "state" or (fact.subject, fact.key) not in stated]


def _led_by(subject_words: str, text: str) -> str:
    return (
        f"{'I' if subject_words == 'i' else subject_words} {text}" if subject_words.isascii() else subject_words + text
    )


def _may_name_someone(words: str) -> bool:
    if len(words) <= 4 or words.isascii():
        return len(words) > 4
    return things.opens_with_someone(words) or things.word_classes(words)[0][1][0] not in "vdp"


def _note(sentence: Sentence) -> Candidate | None:
    if sentence.is_to_assistant and _NOTE.match(sentence.plain):
        return Candidate(text=sentence.text, quote=sentence.text, importance=0.8)
    return None


def _listed_tasks(source: Source, zone: tzinfo) -> list[Candidate]:
    """今天的待办：1. 写周报 2. 约客户 gives one task an item, each due when it or else the heading says."""
    heading = _LIST_HEADING.match(source.text)
    items = _LIST_MARK.split(source.text[heading.end() :]) if heading and not cues.UNREAL.search(heading[0]) else []
    items = [item for item in (item.strip(" ，,。.") for item in items) if 1 < len(item) < 200]
    if not heading or len(items) < 2:
        return []
    tasks = []
    for item in items[:_MOST_CANDIDATES]:
        texts = (f"提醒我{item}", f"提醒我{heading[0]}")
        plans = [doings.plan(read) for text in texts for read in sentences(replace(source, text=text), zone)]
        happens_at = next((plan.happens_at for plan in plans if plan and plan.happens_at), None)
        domain = cues.domain_of(f"{heading[0]}{item}".lower())
        tasks.append(
            Candidate(text=item, quote=item, kind="task", domain=domain, happens_at=happens_at, importance=0.6)
        )
    return tasks


def _replied(source: Source, zone: tzinfo) -> list[Candidate]:
    meant = replies.spelt_out(source)
    borrowed = extract(replace(source, text=meant, earlier=[]), zone) if meant else []
    return [replace(found, quote=source.text, confidence=0.65) for found in borrowed if found.subject == USER]
