"""Why some words must not become a memory."""

import re

from weloom_pipeline.memory.model import TEXT_LIMIT, Candidate
from weloom_pipeline.text.secrets import MASK, has_secret
from weloom_pipeline.text.terms import fold

_DAMAGE = re.compile(
    r"[\ufffd\ue000-\uf8ff\x80-\x9f]|锟斤拷|烫烫烫烫|屯屯屯|â€|[ÃÂ][\xa0-\xbf]|[ä-é][\xa0-\xbf\u2013-\u2122]{2}|\\u[0-9a-f]{4}"
)
_SMALL_TALK = re.compile(
    r"(?:[\W\d_哈呵嘿嘻嗯哦噢啊额呃好的行对是啦呀吧滴哒了呢嘛哇]|你好|您好|在吗|在不在|早上?好?|[午晚]安|[下中]午好|晚上好|谢谢你?"
    r"|多谢|感谢|不客气|再见|拜拜|收到|知道|明白|没事|没问题|可以|辛苦|加油|ok(?:ay)?|lol|ha|hi|hello|hey|thanks?|you|bye|yes"
    r"|yeah|yep|no|sure|cool|great|nice|good|morning|night|got it)*+"
)
_TEST_MARK = re.compile(
    r"测试标记|测试消息|这是一?[条个次]?测试|\[测试\]|test marker|this is (?:just |only )?a test|\[test\]"
)


def is_garbled(text: str) -> bool:
    """Signs of a wrong decoding. Rare characters alone are none: names and classical Chinese have them."""
    if len(_DAMAGE.findall(text)) > len(text) / 40 or text.count("?") > max(3, len(text) * 0.6):
        return True
    return any(_is_misread_utf8(run) for run in re.findall(r"[^\x00-\x7f]{6,}", text))


def _is_misread_utf8(run: str) -> bool:
    """UTF-8 that was read as GBK turns back into ideographs; real Chinese of this length does not."""
    restored = run.encode("gb18030").decode("utf-8", "replace")
    return len(re.findall("[\u4e00-\u9fff]", restored)) >= max(4, 0.75 * len(restored))


def objection_to_words(text: str) -> str | None:
    """Why a whole message is not worth reading further."""
    if is_garbled(text):
        return "garbled"
    folded = fold(text.replace(MASK, ""))
    if _SMALL_TALK.fullmatch(folded):
        return "secret" if MASK in text else "small_talk"
    return "test_message" if _TEST_MARK.fullmatch(folded.strip("。.!！ ")) else None


def objection_to_text(text: str) -> str | None:
    if MASK in text or has_secret(text):
        return "secret"
    return "too_long" if len(text) > TEXT_LIMIT else objection_to_words(text)


def objection(candidate: Candidate, source: str) -> str | None:
    if not candidate.quote.strip() or candidate.quote not in source:
        return "quote_not_in_source"
    if any(map(has_secret, (candidate.key, candidate.value, candidate.subject, candidate.trigger or ""))):
        return "secret"
    if candidate.kind == "event" and _TEST_MARK.search(fold(candidate.text)):
        return "test_message"
    return objection_to_text(candidate.text) or ("secret" if MASK in candidate.quote else None)
