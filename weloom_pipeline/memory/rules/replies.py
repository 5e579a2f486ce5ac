"""Short replies that mean something only after the message before: 我也是, 是的, or the answer to a question."""

import re

from weloom_pipeline.memory.model import USER, Source
from weloom_pipeline.memory.rules import cues, things
from weloom_pipeline.memory.screening import objection_to_words
from weloom_pipeline.text.terms import fold

_LONGEST_REPLY, _LONGEST_PROMPT = 20, 80
_SAME = re.compile(r"我也|俺也|me too|same|so (?:do|am) i|neither", re.IGNORECASE)
_RESERVATION = re.compile(r"不过|但|不是|\b(?:but|not|no)\b", re.IGNORECASE)
_ABOUT_LISTENER = re.compile(r"[你您]|我们|咱|\b(?:your?|we)\b", re.IGNORECASE)
_ABOUT_ITS_SPEAKER = re.compile(r"我(?![们猜觉记想看])|I (?!guess|think)")
_MANY_PEOPLE = {
    r"^(?:很多|不少|许多|好多|有些?)人都?": "我",
    r"^(?:many|some|a lot of|lots of) people are\b": "I am",
    r"^(?:many|some|a lot of|lots of) people\b": "I",
}
_TO_FIRST_PERSON = {
    r"^.*?(?=[你您])|是不是|是否|大概|可能|应该|也许|好像|[吗吧呢]?[?？]|[对是]?[吗吧呢呀啊]$": "",
    "[你您]": "我",
    r"^(?:so,? |and )?(?:are you|you're|you are)\b": "I am",
    r"^(?:so,? |and )?(?:do you|you)\b(?: probably| still)?": "I",
    r"\byour\b": "my",
    ", right$": "",
}
# An open question as a statement, with a gap for its answer.
_GAPS = {
    r"(?<=叫)什么(?:名字)?|哪(?:个城市|座城市|家公司|个学校|[里儿])?|什么(?:工作(?=的?$))?|啥": "\0",
    r"多大(?:了|年纪)?|几岁了?": "\0岁",
    r"^what do you do\b.*": "I am a \0",
    r"^what(?:'s| is) (my .+)": "\\1 is \0",
    r"^how old are you$": "I am \0",
    r"^where (?:are you|do you come) from$": "I am from \0",
    r"^where do you work$": "I work at \0",
    r"^(?:where|wh\w+ city) (?:do you live|are you based)(?: in)?$": "I live in \0",
}
_NO_ANSWER = re.compile(
    r"[,我你不没别]|保密|秘密|随便|算了|都行|再说|地球|火星"
    r"|\b(?:i|you|not?|nope|none|nothing|nowhere|why|guess|secret|private|skip|pass|idk|dunno|whatever|never"
    r"|wait|sorry|later|hm+|um+)\b"
)


def question_before(source: Source) -> str:
    """What an assistant has just asked: the last sentence of its message."""
    if not (source.is_to_assistant and source.earlier) or source.earlier[-1][0] == (source.speaker or USER):
        return ""
    last = re.split(r"[。！!\n]|\. ", source.earlier[-1][1].strip()[-_LONGEST_PROMPT:])[-1].strip()
    return last if cues.QUESTION.search(fold(last)) else ""


def spelt_out(source: Source) -> str:
    """The sentence that a reply stands for, or nothing."""
    if not source.earlier or len(source.text) > _LONGEST_REPLY or cues.QUESTION.search(fold(source.text)):
        return ""
    return _agreed(source) if cues.is_agreement(source.text) else _answered(source)


def _agreed(source: Source) -> str:
    """我也是 takes over what the other just said of themselves, and 是的 what they just asked about the speaker."""
    speaker, text = source.earlier[-1]
    if speaker == (source.speaker or USER) or len(text) > _LONGEST_PROMPT or _RESERVATION.search(source.text):
        return ""
    if _SAME.search(source.text):
        return _rewritten(text, _MANY_PEOPLE)
    is_about_listener = _ABOUT_LISTENER.search(text) and not _ABOUT_ITS_SPEAKER.match(text)
    return _rewritten(text, _TO_FIRST_PERSON) if is_about_listener else ""


def _answered(source: Source) -> str:
    """长沙, after 你住在哪里？ Only a bare name or number is taken for the answer."""
    question, answer = question_before(source), source.text.strip(" 。.!！~啊呀")
    if not _ABOUT_LISTENER.search(question) or (objection_to_words(answer) and not answer.isdigit()):
        return ""
    if _NO_ANSWER.search(fold(answer)) or not _is_name(answer):
        return ""
    gapped = _rewritten(_rewritten(question, _TO_FIRST_PERSON), _GAPS)
    filled = gapped.replace("\0", re.sub("^an? ", "", answer)) if gapped.count("\0") == 1 else ""
    return re.sub("^I am a (?=[aeiou])", "I am an ", filled)


def _is_name(words: str) -> bool:
    """A name, a thing, a trade or a number."""
    if words.isascii():
        return words.istitle() or words.isdigit() or bool(re.fullmatch(rf"(?:\w+ ){{0,2}}\w*(?:{things.JOBS})", words))
    return things.is_place(words) or all(tag[0] in "nma" for _, tag in things.word_classes(words))


def _rewritten(text: str, replacements: dict[str, str]) -> str:
    for pattern, replacement in replacements.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text
