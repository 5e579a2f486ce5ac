"""Cut a message into sentences and clauses, and work out whom and when each is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from itertools import groupby
from operator import itemgetter

from weloom_pipeline.memory.model import USER, Source
from weloom_pipeline.memory.rules.cues import ACQUAINTANCE, PAST_TENSE, QUESTION, RELATIVE, SUPPOSING, relative_named
from weloom_pipeline.memory.times import times_in
from weloom_pipeline.text.dates import When
from weloom_pipeline.text.secrets import MASK
from weloom_pipeline.text.terms import fold

OTHER = "other"
_LONGEST_SENTENCE = 400
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)|^>.*?$", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"[。!?;\n]+|(?<!\b[a-z])(?<!\b[dm]r)(?<!\d)\.(?= |$)|(?<=\d)\.(?= \D|$)")
_CLAUSE_END = re.compile(
    r",(?!\d{3})|(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])| (?:and|but|so|because) (?=(?:i|my|we|s?he)\b)"
    r"| and (?=(?:lives?|works?|joined|moved|started|bought|loves?|hates?|have an?|has)\b)"
    r"|(?<=..)(?=但是|不过(?![敏去来瘾分])|而且)"
)
_OPENERS = (
    r"\W|\d[.、)]|哈+|唉|哎呀?|嗯+|哦|对了|其实|说实话|老实说|话说|另外|还有|而且|但是?|不过|所以|然后"
    r"|因为|反正|顺便说一?下|告诉你|跟你说|更正一?下?"
    r"|请?记住|请?记一?下|帮我记[一下着住]*|现在|目前|如今|最近|平时|以前|曾经|原来|之前|小时候|刚刚|刚才"
    r"|终于|可能|也许|说错了|年[前后]|从|自从|[起在于](?=我)|开始"
    r"|(?:and|but|so|also|oh|well|ok|okay|actually|honestly|anyway|btw|fyi|by the way|these days|now"
    r"|currently|personally|yes|yeah|no"
    r"|maybe|i think|just so you know|for the record|(?:please )?(?:remember|note) that|on|at|in|by|since"
    r"|from|starting)\b"
)
_ADVERBS = (
    r"\s|现在|目前|如今|最近|平时|平常|一直|一向|向来|从小|以前|曾经|原来|之前|小时候|已经|已|刚刚|刚才?"
    r"|终于|其实|真的是?|确实|还是?|也|都|就|又|正在?|个人|本人|自己"
    r"|(?:本科|大学|研究生|硕士)(?=[学读是])|是(?=一点|真的?|很|特别|比较)"
    r"|特别|非常|比较|这个?人(?=就|比较|[很不最特喜爱])|贼|超级?|[很挺蛮太更]|有点儿?|可能|也许|大概|好像"
    r"|应该|一般|通常|正式|顺利|成功|越来越"
    r"|(?:really|just|also|still|now|currently|actually|absolutely|totally|finally|recently|already"
    r"|definitely|generally|much|strongly"
    r"|kind of|do(?! not)|officially|probably|all|both|severely|very|quite|super|pretty|a bit)\b"
)
_OPENING = re.compile(rf"(?:{_OPENERS})*+")
_ADVERB = re.compile(rf"(?:{_ADVERBS})*+")
_RELATIVE = re.compile(
    r"(?:我们?[的家]?|咱们?家?|家里的?|(?:my|our) )?"
    rf"({RELATIVE})(?![a-z呀])(?: (?!also|still|just)[a-z]+(?= (?:is|has|lives|works|loves|likes|hates|just|turned) ))?"
)
# What a friend does is nothing about the speaker; who the friend is, and what they do together, is.
_ACQUAINTANCE = re.compile(
    rf"(?:(?:我们?|俺)(?:的|有?一?[个位])?|(?:my|our|a) (?:best |old |new )?)?(?:{ACQUAINTANCE})s?+(?![a-z])"
    r"(?![是叫姓聚圈]|换[成了]|的?会|.{0,3}[和跟约请给带找]我|.{0,6}来[^自]| and i\b| is coming"
    r"| is (?:called|named) |(?:(?<=boss)|(?<=manager)) is (?!an? )\w+(?: \w+)?$|'s name)"
)
_TOPIC = re.compile(
    r"((?:(?![我你他她说让叫问给对和跟帮为请告诉知觉得像比的是])[\u4e00-\u9fff]){1,6}的?"
    r"|比起.{1,8}?)(?=我(?!们?[家的]))"
)
_SELF = re.compile(r"我们?[全一]家人?|我[们俩]|咱[们俩]?|我|俺|本人|me(?= and )|(?:i|we|my|our)\b")
_OTHER = re.compile(
    r"[你您他她它]|大家|别人|有人|人家|[这那](?![周次回])"
    r"|(?:you|your|he|she|it|they|his|her|their|this|that|there|people|everyone)\b"
)
_AFTER_I_AM = re.compile(
    r"(?:based|living|working) (?:in|at|as|for) (?!part |.* (?:is|was|can|makes) )|allergic to "
    r"|(?:not )?(?:an? )?(?:big |huge )?fan of "
    r"|(?:flying|heading|moving|travell?ing|driving|off) to (?!.* (?:is|was|takes) )|originally from |planning to "
)
_AFTER_I = re.compile(
    rf"(?:just |finally |recently )?(?:{PAST_TENSE}|grew up|cannot stand|(?:hate|love)(?! to| the| how)) "
    r"(?!it\b|that\b|by |an error|a look)"
)
_DIALECT = {
    "阿拉(?![伯斯善丁])|^偶(?=[是住在喜])": "我",
    "屋里(?=住)": "家",
    "而家|依家": "现在",
    "(?<=我)系": "是",
    "喺": "在",
    "唔": "不",
    "[钟中]意|(?<!不)稀罕": "喜欢",
}
_CONTRACTIONS = {"'m": " am", "'ve": " have", "'ll": " will", "'re": " are", "'d": " would", "n't": " not"}


@dataclass(frozen=True)
class Clause:
    text: str
    """As typed."""
    plain: str
    """Folded for matching, with contractions spelt out."""
    subject: str | None
    """The speaker, a relative, `OTHER`, or None where the clause names nobody."""
    subject_words: str
    predicate: str
    """What follows the subject and its adverbs, without expressions of time."""
    timed_predicate: str
    """The same with them, for birthdays and the like."""


@dataclass(frozen=True)
class Sentence:
    text: str
    plain: str
    clauses: list[Clause]
    future: list[When]
    past: list[When]
    """Its times, read as coming and as gone."""
    said_at: int
    is_to_assistant: bool


def sentences(source: Source, zone: tzinfo) -> Iterator[Sentence]:
    """Statements only: questions, secrets, code and quoted lines are left out."""
    folded = _CODE_BLOCK.sub(lambda block: "\n" * len(block[0]), fold(source.text).replace("’", "'"))
    for start, end in _spans(_SENTENCE_END, folded, 0, len(folded)):
        if end - start > _LONGEST_SENTENCE:
            continue
        spans = list(_spans(_CLAUSE_END, folded, start, end))
        # What stands beside a question may still be a statement: 我对花生过敏，有什么推荐吗？
        is_stated = [
            MASK not in source.text[a:b] and not QUESTION.search(folded[a : b + 1].rstrip(" ,")) for a, b in spans
        ]
        supposed = next((at for at, span in enumerate(spans) if SUPPOSING.search(folded, *span)), len(spans))
        is_stated[supposed:] = [False] * len(spans[supposed:])
        # A relative named alone is being spoken to.
        if len(spans) > 1 and relative_named(folded[slice(*spans[0])]):
            is_stated[0] = False
        for is_kept, run in groupby(zip(is_stated, spans, strict=True), key=itemgetter(0)):
            if is_kept:
                yield _sentence(source, folded, [span for _, span in run], zone)


def _sentence(source: Source, folded: str, spans: list[tuple[int, int]], zone: tzinfo) -> Sentence:
    whole = slice(spans[0][0], spans[-1][1])
    clauses = [_clause(source.text[a:b], folded[a:b], source.said_at, zone) for a, b in spans]
    text = source.text[whole]
    future = times_in(text, source.said_at, zone)
    past = times_in(text, source.said_at, zone, "past") if future else []
    if not re.search("[了过]", text):
        future = [_coming(when, text, source.said_at) for when in future]
    return Sentence(text, _spelt_out(folded[whole]), clauses, future, past, source.said_at, source.is_to_assistant)


def _coming(when: When, text: str, said_at: int) -> When:
    """Said on a Sunday, with nothing in the past tense, 这周六 is the Saturday to come."""
    is_sunday = datetime.fromtimestamp(said_at, when.start.tzinfo).weekday() == 6
    if (
        is_sunday
        and when.start.weekday() < 6
        and re.match("[这本]个?(?:周|星期|礼拜)[一二三四五六]", text[when.span[0] :])
    ):
        return replace(when, start=when.start + timedelta(7), end=when.end + timedelta(7))
    return when


def _spans(divider: re.Pattern[str], text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for left, right in [*(found.span() for found in divider.finditer(text, start, end)), (end, end)]:
        piece = text[start:left]
        if piece.strip():
            yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start = right


def _spelt_out(folded: str) -> str:
    folded = folded.replace("can't", "cannot").replace("won't", "will not").replace("gonna", "going to")
    folded = re.sub(r"^im\b", "i am", re.sub(r"\b(name|birthday|he|she|it)'s\b", r"\1 is", folded))
    folded = re.sub(r"'s(?= (?:due|coming|moving|getting|an?|allergic|off|done)\b)", " is", folded)
    folded = re.sub(r"\bpl[sz]\b", "please", folded.replace("ain't", "am not"))
    if not folded.isascii():
        for words, standard in _DIALECT.items():
            folded = re.sub(words, standard, folded)
    return re.sub("|".join(_CONTRACTIONS), lambda short: _CONTRACTIONS[short[0]], folded)


def _clause(text: str, folded: str, said_at: int, zone: tzinfo) -> Clause:
    timeless = folded
    for start, end in reversed([when.span for when in times_in(folded, said_at, zone)]):
        # Within a predicate, what looks like a time may be its very object: 我喜欢7号球员.
        is_leading = not _parts(_spelt_out(folded[:start]))[2]
        if is_leading or (folded.isascii() and end == len(folded) and len(folded[:start].split()) > 2):
            timeless = timeless[:start] + timeless[end:]
    subject, words, predicate = _parts(_spelt_out(timeless))
    return Clause(text, _spelt_out(folded), subject, words, predicate, _parts(_spelt_out(folded))[2])


def _with_subject(words: str) -> str:
    """English notes leave out "I" and "I am". Only forms that cannot be an order get them back."""
    if re.fullmatch(r"(?!my )\w+ allergy(?: here)?", words):
        return f"i have a {words}"
    if found := re.fullmatch(r"(?:big |huge )?((?:\w+ ){1,2})fan here", words):
        return f"i am a fan of {found[1]}"
    if found := re.fullmatch(r"((?:\w+ ){0,2}(?:engineer|developer|designer|teacher|nurse|student)) here", words):
        return f"i am a {found[1]}"
    if words.startswith("been "):
        return f"i have {words}"
    return f"i am {words}" if _AFTER_I_AM.match(words) else f"i {words}" if _AFTER_I.match(words) else words


def _parts(plain: str) -> tuple[str | None, str, str]:
    rest = _with_subject(_OPENING.sub("", plain, count=1))
    subject: str | None = None
    topic = None if _RELATIVE.match(rest) else _TOPIC.match(rest)
    if topic and not _RELATIVE.match(rest, topic.end()):
        # 辣的我吃不了 is 我吃不了辣的.
        rest = rest[topic.end() :] + topic[1] * bool(
            re.search("(?:不[了惯吃喝碰]|看重|不敢.|喜欢|爱[吃喝]|讨厌|过敏|戒了)$", rest)
        )
    if found := _ACQUAINTANCE.match(rest):
        subject = OTHER
    elif found := _RELATIVE.match(rest):
        # 猫不能吃巧克力 is about any cat.
        is_general = found[0] in ("猫", "狗") and re.match("不能|都|一般|是|会", rest[1:])
        subject = OTHER if is_general else relative_named(found[1])
    elif found := _SELF.match(rest):
        subject = USER
    elif found := _OTHER.match(rest):
        subject = OTHER
    predicate = _ADVERB.sub("", rest[found.end() if found else 0 :], count=1)
    predicate = re.sub(rf"\b(am|are|is|have|has) (?:{_ADVERBS})++", r"\1 ", predicate)
    predicate = re.sub(
        r"(?:[\s~…啊呀啦哦呢嘛哈.]|\[\w{1,5}\]| (?:now|anymore|any more|too|though|these days|btw|tbh|lol"
        r"|lately|ever|here|on|at|in))+$",
        "",
        predicate,
    )
    return subject, found[0] if found else "", predicate
