"""Habits, plans, changes of plan and events: what a whole sentence says is done."""

import re
from datetime import date, datetime

from weloom_pipeline.memory.model import DAY, USER, Candidate, Effect
from weloom_pipeline.memory.rules.clauses import OTHER, Clause, Sentence
from weloom_pipeline.memory.rules.cues import ABOUT_THE_TALK, FORMER, HEALTH, PAST_TENSE, RELATIVE, emotion_in
from weloom_pipeline.memory.rules.things import word_classes
from weloom_pipeline.text.dates import When

_STANDING = re.compile(
    r"以后|今后|往后|从(?:现在|今天)[起开]|每次|一律|始终|永远|务必|默认|约定|说好|规矩|原则"
    r"|(?:的时候|时(?![间候])),?.{0,12}(?:必须|一定|记得|不要|别|要|请)|^[给帮]我写.{1,10}(?:的时候|时)"
    r"|^[^我他她,]{1,12}的时候,?都"
    r"|\b(?:from now on|going forward|in (?:the )?future|always|never|not ever|whenever|^when (?:you|i ask|writing)"
    r"|every time|by default|we agreed)\b"
)
_DIRECTIVE = re.compile(
    r"请|不要|别|必须|一定|都|要|先|记得|一律|务必|默认|只|用|[叫给帮跟]我|不许|不准"
    r"|\b(?:please|use|keep|reply|answer|respond|write|run|add|include|make|give|ask|call|send|show|do not"
    r"|avoid|put|check|start|explain)\b"
)
_IMPERATIVE = re.compile(
    r"(?:^|, |you |on )(?:please |should |must )?(?:always|never|from now on|going forward|when|every time"
    r"|keep|reply|answer|respond|do not|we agreed|in )"
)
_NO_ORDER = re.compile("哈哈|再[说聊]|never (?:mind|going)|[总永]远?[是都]会|都这样|你又")
_OPENS_AS_RULE = re.compile(r"from now on|going forward|whenever .*, (?!i |it |my |the )|.{0,3}(?:约定|说好)")
_ABOUT_ANSWERS = re.compile(
    r"回[答复]|代码|注释|解释|输出|称呼|\b(?:answers?|repl(?:y|ies)|respon(?:d|ses?)|code|explanations?)\b"
)
_WORK_RULE = re.compile(
    r"^(?:请你?)?写?(?:回[答复]|代码|函数|提交|commit|文档|邮件|变量|输出).{0,10}?(?:必须|一定要|都要|要|记得|尽量"
    r"|不要|别|请|[简短]|用[中英日]文)|^(?:别|不要)再?.{2,10}(?:回[复答]|叫|称呼)我"
    r"|^[跟和对]我(?:说话|聊天).{0,4}(?:不用|不要|别|要|请)|^请?记住[,:].*(?:先|都|别|不要|必须)"
    r"|^(?:please )?(?:always|never) (?!mind|happy|glad|good|nice|an? |the |gonna|going|been|heard|seen|thought"
    r"|knew|again|\w+(?:ed|ing)\b)\w+ \w"
    r"|^请?你?用[中英日]文(?:回[答复]|[和跟]我)"
    r"|^(?:please )?(?:keep (?:your )?(?:answers|replies|responses)|(?:reply|answer|respond)(?: to me)? in"
    r"|stop \w+ing .*\b(?:every|all|each|your|so much)\b|do not ever |(?:do not|stop) (?:use|using|add|adding"
    r"|include) (?:emoji|bullet|markdown|.+ (?:when|in) your?\b))"
)
_LANGUAGE = re.compile(r"(?:用|说|讲|\bin )([中英日法德韩][文语]|english|chinese|japanese|french|german|spanish)")
_ROUTINE = re.compile(
    r"每(?:隔?[一两三半]?个?)(?:天|日|晚|周|星期|礼拜|月|年|早|工作日)|每逢|天天(?=.{2})|习惯(?![了用])"
    r"|(?<=[来前后上])必(?=[喝吃看做去])"
    r"|(?:通常|一般|总是(?!不)|总[要会]|经常|都会|坚持|从不)(?!般|来说|而言|情况)"
    r"|\b(?:(?:every|each) (?:other )?(?:\w+day|day|morning|night|evening|week\w*|month|year|summer"
    r"|winter)|daily|weekly|usually|normally|always(?! (?:loved|liked))|tend to|most \w+(?:ing|day|end|night)s"
    r"|(?:once|twice|times) a (?:day|week|month)|on weekends|(?:mon|tues|wednes|thurs|fri|satur"
    r"|sun)days(?<!to mondays))\b"
)
_TRIGGER = re.compile(
    r"(?:每次|每当|以后|今后|凡是|^)(?:你|我|帮我|给我|在)*([^,]{2,14}?)(?:的时候|之?[时前后]|都|必须|一定"
    r"|先|一律|务必|记得|要)"
    r"|\b(?:when(?:ever)?|every time|before|after) (?:you |i |we )?([^,]{3,40})"
)
_TOPICS = {
    "代码,编程,函数,脚本,程序,bug,code,function,script,python": r"代码|函数|注释|变量|\b(?:code|functions?|comments)\b",
    "提交,commit,push,merge": r"提交|\bcommit",
    "邮件,email": r"邮件|\be-?mail",
}
_CHANGES: list[tuple[Effect, re.Pattern[str]]] = [
    (
        "move",
        re.compile(
            r"(.{2,30}?)(?:[改挪调换]到|改[成在为]|改(?=[周下明后]|星期|礼拜)|推迟|延期|延后|提前到|推到"
            r"|\b(?:(?:is|was|has been|got) )?(?:moved|rescheduled|postponed|pushed)\b)"
            r"|(?:moved|rescheduled|postponed|pushed) (.+?) to\b"
        ),
    ),
    (
        "cancel",
        re.compile(
            r"(.{2,30}?)(?:取消了|不去了|不办了|不开了|黄了$|泡汤了"
            r"|\b(?:is|was|has been|got) (?:cancell?ed|called off|off$)|fell through)"
            r"|(?:取消了|cancell?ed |不去)(.{2,30}?)(?:了|$)"
        ),
    ),
    (
        "finish",
        re.compile(
            r"(.{2,30}?)(?:已经?)?(?:[做写打弄办开改交买][完好]了|完成了|搞定了|已完成"
            r"|(?<![不没别])[交寄缴付](?:掉|过|出去)?了$"
            r"|\b(?:is|are) (?:done|finished))|(?:完成了|[做写]完了?|搞定了"
            r"|(?:finished|completed|submitted|filed|renewed) )(.{2,40})"
        ),
    ),
]
_TICKED_OFF = re.compile(r"([^,]{4,40}), ?(?:done|搞定|完成)了?")
_REMINDER = re.compile(
    r"提醒(?:一下)?我|^(?:请|你|一定|还)*(?:记得|别忘了|不要忘[了记])(?![我那你])|欠[你他她].{2}|到期|待办"
    r"|任务清单|截止|最晚|\b(?:remind me|do not (?:let me )?forget|remember to|i owe(?! you (?:one|big))|to-?do"
    r"|deadline"
    r"|(?:is|are) due)\b"
)
_ASSIGNED = re.compile(
    r"(?:让|叫|要求?|安排|催)我|[定安排]在|约[在了]|\b(?:asked|wants|told|needs) me to\b"
    r"|\b(?:scheduled|booked|set) for\b"
)
_INTENT = re.compile(
    r"(?:计划|打算|准备|决定|答应|开始(?=[戒减学练跑健])|约了|约好|预约了|订了|报名了|报了|的?目标是|需要"
    r"|必须|得(?![了到])|要|想要?(?=[去学考买换报把]))(?P<v>.+)"
    r"|(?:(?:need|ha(?:ve|s)|plans?|intend|decided|promised|agreed|have got|aim|am supposed"
    r"|(?:am|is|are) (?:going|planning)|goal is) to|must|will|gotta"
    r"|promised|booked|signed up for|(?:am|are) planning) (?P<w>.+)"
)
_IDLE = re.compile(
    r"^(?:去|先|再)?(?:睡|走|死|疯|哭|笑|吐|饿|累|想想|看看|试试|问|说|知道|了解|静静|休息|洗澡|吃饭"
    r"|上厕所|下线|崩溃|迟到|你|的是|不|一?[个份些点]|帮助|求)"
    r"|^(?:grab|head|take (?:a (?:nap|shower|break)|the (?:first|second|third|last|other)|that|it)|go with"
    r"|say|admit|be |go$|run$|think|see$|see about|try|know|ask"
    r"|do (?:that|it|my best)|sleep|go to bed|let you|take a look|check it|get back|look|pass|die|wait"
    r"|have a look|miss|never)"
)
_ACTS = re.compile(
    r"[去到回来带接送陪找约见交发写做办买订取寄还缴付修考飞搬请给跟和开打看学练跑游上"
    rf"签报改查整准完参提复联处安出入面聚吃喝体拿换续领]|{HEALTH}|会议|[周例年]会|家长会|评审|婚礼|航班|比赛|答辩"
    r"|生日|培训|值班|课|继续|弄|搞"
    r"|\b(?:\w+ing|have|has|meet|fly|leave|start|pick|call|pay|send|submit|book|buy|take|finish"
    r"|appointment|interview|flight|exam|wedding|party|dinner|lunch|review|class|play|concert|recital|game"
    r"|trip|conference|presentation|demo|is (?:on|at))\b"
)
_TOLD_AS_PAST = re.compile(
    rf"[了过](?![去来])\w|被.+了|[写拍买做发说]的(?: |$)|\b(?:was|were|had|went|did)\b|^(?!got an? ){PAST_TENSE}"
)
_BOOKED = re.compile(r"[约订定]|\b(?:booked|scheduled|invited|tickets?)\b")
_NOT_MINE = re.compile(
    r"天气|下[雨雪]|降温|气温|台风|[晴阴]天|多云|太阳|股[市价票]|油价|新闻|上映|发布会"
    r"|[是为](?:周|星期|礼拜|.{0,3}节)|再[说聊见看]吧?$|再[说聊]|见[!~吧啦]*$|快乐|加油|会更好|愉快|顺利$"
    r"|好运"
    r"|\b(?:weather|rain\w*|snow\w*|sunny|forecast|stocks?|see (?:you|ya)|talk (?:to you|later)"
    r"|another day|have a (?:good|nice|great)|good (?:luck|morning|evening))\b"
)
_REQUEST = re.compile(
    r"^\W*(?:请|麻烦|帮|给我|替我|告诉我|讲|写一|查一|推荐|介绍|解释|总结"
    r"|(?:please|tell|write|show|give|find|explain|help|list|summari[sz]e|let)\b)"
)
_MILESTONE = re.compile(
    r"去世|过世|走了|出生|生了|结婚|领证|求婚|分手|毕业|考[上过]|终于过了|考了\d|送人了|通过|录取|升职|涨薪"
    r"|加薪|获奖|得奖|拿到|第一天|大吵|^我被(?![你您]).{2,}了"
    r"|住院|出院|手术|骨折|车祸|搬家|买了.{0,4}房|签了|摔|第一次|吵了|吵架|上线了"
    r"|\b(?:passed|died|born|proposed|broke|graduated|promoted|accepted|won|surgery|signed|adopted"
    r"|first time|launched|offer|raise)\b"
)
_HAPPENED = re.compile(
    r"没过|没考上|挂了|失败|被.{2,}|吵.?架"
    r"|(?:[去到回来带接送陪见交写做办买考飞搬开看学跑爬逛玩打吃喝摔丢拿签聊掉崴扭撞烫卖修]"
    r"|参加|完成|收到|遇到|认识|发烧|感冒|请假|加班|熬夜|累).{0,12}了|加班到|发烧|熬夜"
    r"|[和跟陪带].{1,8}[去吃看聊逛爬]|去.{2,}|从.{2,8}回来"
    rf"|^(?:and \w+(?: \w+)? )?(?:{PAST_TENSE}|was \w+ed) .{{4,}}"
)


def _timed(kind: str, sentence: Sentence, when: When | None, **fields: object) -> Candidate:
    happens_at = None
    if when:
        # Something planned for 下个月 is due by its end; a day, or a part of one, is known by its start.
        happens_at = int(when.start.timestamp())
        if kind == "task" and when.grain in ("week", "month", "year"):
            is_before = sentence.text[: when.span[0]].lower().endswith("before ") and happens_at > sentence.said_at
            happens_at = (happens_at if is_before else int(when.end.timestamp())) - DAY
    return Candidate(text=sentence.text, quote=sentence.text, kind=kind, happens_at=happens_at, **fields)  # type: ignore[arg-type]


def _doer(sentence: Sentence) -> str | None:
    """Someone else who turns up only in a later clause is not the one doing it: 带爸妈去了西湖，他们很开心."""
    first, *rest = (clause.subject for clause in sentence.clauses)
    return first or next((subject for subject in rest if subject not in (None, OTHER)), None)


def _is_about_self(sentence: Sentence) -> bool:
    """Whether a sentence with no subject may be the speaker's own, and not an order or a remark to the listener."""
    if sentence.is_to_assistant:
        return not re.match(r"(?!每|周末|平时|[早晚]上)\w{1,2}(?:一般|通常|总是)", sentence.plain)
    return not re.search("[你您]|告诉我|[啊吧]$|^那|必须", sentence.plain)


def directive(sentence: Sentence) -> Candidate | None:
    """A standing rule, for the assistant or agreed with the listener: 以后修改代码先测试再提交."""
    plain, doer = sentence.plain, _doer(sentence)
    is_addressed = doer is None or re.match(
        r"\W*(?:以后|今后)?(?:你|我们|咱|you\b|we agreed)|.*\b(?:when(?:ever)?|every time|before) ", plain
    )
    is_order = (
        is_addressed
        and len(plain) > 5
        and _STANDING.search(plain)
        and (_DIRECTIVE.search(plain) or _OPENS_AS_RULE.match(plain))
        and (not plain.isascii() or _IMPERATIVE.search(plain))
    )
    if not (is_order or (sentence.is_to_assistant and _WORK_RULE.match(plain))) or _NO_ORDER.search(plain):
        return None
    # Between friends, 说好了 alone settles one occasion.
    is_agreed = re.search("约定|说好|agreed", plain) and re.search("以后|今后|每|always|never|every|from now", plain)
    if not (sentence.is_to_assistant or is_agreed):
        return None
    if (language := _LANGUAGE.search(plain)) and not re.search("注释|代码|邮件|文档|comment|commit|mail", plain):
        return _timed("habit", sentence, None, key="response_language", value=language[1], importance=0.9)
    found = _TRIGGER.search(plain)
    triggers = [words for words, topic in _TOPICS.items() if re.search(topic, plain)]
    if (
        found
        and not _ABOUT_ANSWERS.fullmatch(phrase := found[1] or found[2])
        and not re.search("回[答复]|以后|今后", phrase)
    ):
        triggers.insert(0, phrase)
    return _timed("habit", sentence, None, trigger=",".join(triggers) or None, importance=0.8)


def routine(sentence: Sentence) -> Candidate | None:
    doer, plain = _doer(sentence), sentence.plain
    found = _ROUTINE.search(plain)
    if (
        not found
        or doer == OTHER
        or FORMER.search(plain)
        or _NOT_MINE.search(plain)
        or re.search(f"打算|计划|准备|{_REMINDER.pattern}", plain)
    ):
        return None
    is_own = (
        doer
        or re.search(r"\bi\b|(?<!告诉|.[给跟叫])我", plain)
        or (not plain.isascii() and found.start() < 5 and _has_deed(plain) and _is_about_self(sentence))
    )
    if not is_own or len(plain) - len(found[0]) < 4 or re.search("都是|[一这]样|wonder|forget", plain):
        return None
    return _timed("habit", sentence, None, subject=doer or USER, importance=0.6)


def _has_deed(plain: str) -> bool:
    return bool(_ACTS.search(plain)) or any(tag == "v" for _, tag in word_classes(plain))


def change_of_plan(sentence: Sentence) -> Candidate | None:
    if (ticked := _TICKED_OFF.fullmatch(sentence.plain)) and sentence.is_to_assistant:
        return _timed("event", sentence, None, effect="finish", value=ticked[1])
    for clause in sentence.clauses:
        for effect, pattern in _CHANGES:
            found = pattern.match(clause.predicate)
            if not found or clause.subject == OTHER or _REQUEST.match(clause.plain) or _NOT_MINE.search(clause.plain):
                continue
            what = re.sub(r"^[把的]|已经?$|[那这]边$", "", found[1] or found[2])
            if (effect == "move" and not sentence.future) or re.search(r"[没未]|\bnot\b|^(?:have|has|i)\s*$", what):
                continue
            # 明天要把报告交了 is yet to be done.
            if effect == "finish" and re.search("[要得去该].{0,6}把|记得|提醒", clause.plain):
                continue
            when = (sentence.future[-1] if effect != "finish" else sentence.past[0]) if sentence.future else None
            return _timed("task" if effect == "move" else "event", sentence, when, effect=effect, value=what)
    return None


def plan(sentence: Sentence) -> Candidate | None:
    plain, doer = sentence.plain, _doer(sentence)
    when = next((when for when in sentence.future if not _is_over(when, sentence)), None)
    if not (_REMINDER.search(plain) or (when and _ASSIGNED.search(plain) and not _NOT_MINE.search(plain))):
        if doer == OTHER or _NOT_MINE.search(plain) or _REQUEST.match(plain) or not (doer or _is_about_self(sentence)):
            return None
        if not when and sentence.is_to_assistant and ABOUT_THE_TALK.search(plain):
            return None
        is_meant = any(_is_intent(clause, doer, when) for clause in sentence.clauses)
        if not (is_meant or (when and _is_ahead(when, sentence) and _is_arranged(sentence, doer))):
            return None
    if "欠" in plain and not re.search("还|前", plain):
        # 今天辛苦了 我欠你一顿火锅 is not due today.
        when = None
    is_weighty = re.search(f"{HEALTH}|{RELATIVE}|截止|deadline|答应|promis", plain)
    return _timed("task", sentence, when, importance=0.75 if is_weighty else 0.6)


def _is_ahead(when: When, sentence: Sentence) -> bool:
    """Today counts when it is called by its weekday, as nobody does in telling of it."""
    is_weekday = re.search("(?:周|星期|礼拜)[一二三四五六日天末]|(?<!to)day", sentence.text[slice(*when.span)].lower())
    return when.start.timestamp() > sentence.said_at or when.grain in ("hour", "minute") or bool(is_weekday)


def _day_said(when: When, sentence: Sentence) -> date:
    return datetime.fromtimestamp(sentence.said_at, when.start.tzinfo).date()


def _is_over(when: When, sentence: Sentence) -> bool:
    """A time earlier today is not: it is often said before a nap or after midnight, and past tense shows itself."""
    return when.end.timestamp() <= sentence.said_at and when.start.date() < _day_said(when, sentence)


def _is_intent(clause: Clause, doer: str | None, when: When | None) -> bool:
    found = _INTENT.match(
        re.sub(
            "^.{0,4}?[之以]?[前内](?=[要得必需])|^之?前|^回头|^改天|^抽空|^过[两几]天|^过完年|^年后",
            "",
            clause.predicate,
        )
    )
    if not found or clause.subject == OTHER or _IDLE.match(what := found["v"] or found["w"]):
        return False
    is_chore = bool(re.match("(?:回头|改天|抽空)[得要]|过[两几]天[得要去]", clause.predicate))
    is_firm = (
        when
        or not re.match("要|想|得|需要|will", found[0])
        or (doer and _ACTS.search(what) and len(what) > 3 + 9 * what.isascii())
    )
    return is_chore or bool(
        is_firm
        and (doer or when or re.match("想[换学考买把]|计划|打算|准备|决定|约|预约|(?:need|have) to|gotta", found[0]))
    )


def _is_arranged(sentence: Sentence, doer: str | None) -> bool:
    """A coming time and something done at it, with no word of intent: 周六上午带孩子复查."""
    rest = " ".join(clause.predicate for clause in sentence.clauses if not _REQUEST.match(clause.plain))
    if (_TOLD_AS_PAST.search(rest) and not _BOOKED.search(rest)) or re.search("[给帮]我[来写做列]", rest):
        return False
    if sentence.clauses[0].subject_words in ("my", "our") and re.search(r" (?:is|are)(?: on| at)?$", rest):
        return True
    opens_with_time = any(re.search(r"(?:^|,).{0,3}$", sentence.plain[: when.span[0]]) for when in sentence.future)
    is_short_note = sentence.plain.isascii() and len(rest.split()) <= 6 and not re.search(r"\b(?:is|are|will) ", rest)
    is_own = (
        doer
        or is_short_note
        or (not sentence.plain.isascii() and (opens_with_time or sentence.future[0].grain == "minute"))
    )
    return bool(is_own and _ACTS.search(rest) and len(rest) >= 2 and not _IDLE.match(rest))


def _tells_of_a_deed(clause: Clause) -> bool:
    """Any verb that is over, done by the speaker or to something of theirs: 前天追尾了, but not 昨天湖人输了."""
    if clause.plain.isascii():
        return bool(re.match(rf"(?:my|our) (?:\w+ ){{1,2}}(?:{PAST_TENSE}|(?:was|were) \w+e[dn]\b)", clause.plain))
    return bool(re.search("[了完]", clause.predicate)) and word_classes(clause.predicate)[0][1][0] in "vp"


def event(sentence: Sentence) -> Candidate | None:
    plain, doer = sentence.plain, _doer(sentence)
    if doer == OTHER or _NOT_MINE.search(plain) or _REQUEST.match(plain) or re.search("说[你您]", plain):
        return None
    when = next((when for when in sentence.past if when.start.date() <= _day_said(when, sentence)), None)
    emotion = emotion_in(plain)
    is_own = doer or (not plain.isascii() and ((when and when.span[0] <= 1) or re.match("刚(?!才)|.{1,4}终于", plain)))
    is_milestone = (
        bool(_MILESTONE.search(plain)) and not re.match("我先?走了|我?[还并又]?[没不]", plain) and len(plain) > 3
    )
    has_happened = any(_HAPPENED.search(clause.predicate) for clause in sentence.clauses) or (
        when and sentence.is_to_assistant and _tells_of_a_deed(sentence.clauses[0])
    )
    is_notable = (
        when or emotion or re.search(r"刚(?!才)|终于|\b(?:just(?! want| ask| said| tried)|finally)\b", plain)
    ) and len(plain) > 5
    if sentence.is_to_assistant and ABOUT_THE_TALK.search(sentence.clauses[0].plain):
        is_notable = False
    if not (is_own and (is_milestone or (has_happened and is_notable))):
        return None
    importance = 0.7 if is_milestone else 0.5 if emotion else 0.4
    return _timed("event", sentence, when, subject=doer or USER, emotion=emotion, importance=importance)
