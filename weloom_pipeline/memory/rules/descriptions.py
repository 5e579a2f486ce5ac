"""The last resort, for what no phrasing names: a lasting state, told to an assistant, in some part of a life."""

import re

from weloom_pipeline.memory.model import USER, Candidate
from weloom_pipeline.memory.rules import things
from weloom_pipeline.memory.rules.clauses import OTHER, Clause
from weloom_pipeline.memory.rules.cues import ABOUT_THE_TALK, FOR_NOW, HEALTH, PAST_TENSE, RELATIVE

# A relative named without 我 may be anyone's, as in 孩子需要陪伴.
_OWN = re.compile("我|俺|本人|家里|老[公婆爸妈]|i|we|my|our")
# Home, work, study, body, money, food, family and pastimes.
_LIFE = re.compile(
    r"[住房租楼店厂班职薪贷税股医病药术孕婚岁穿车琴球]|老家|\d年|工[作资龄位]|[事待创失行副专毕]业|体制|编制"
    r"|公司|单位|团队"
    r"|部[门队]|通勤|存款|收入|预算|保险|社保|户口|[驾护执]照|[签考]证|学[校历位生期]|[大中小留上]学|[硕博]士"
    r"|考[研公编]"
    r"|[英日法德韩粤母外]语|[英中]文名|[四六八]级|[油干]皮|皮肤|身体|[视听]力|产期|过敏|[饮素]食|信仰|族|社恐|[内外]向"
    r"|\b(?:home|house|flat|apartment|rent\w*|mortgage|farm|garden|commut\w+|job|career|business|founder|startup|team"
    r"|company|shifts?|freelanc\w+|(?:un|self-)employed|retired|salary|savings|loans?|visa|licen[cs]e|citizen\w*"
    r"|school|college|universit\w+|degree|phd|masters|thesis|language|diet|meds|knees?|shoulder|hearing|eyesight"
    r"|wheelchair|injur\w+|sober|carer|family|widow\w*|church|band|club|guitar|piano|bike|car|years?)\b"
    rf"|{HEALTH}|(?<![a-z])(?:{RELATIVE})(?![a-z])"
)
_LASTING_VERB = re.compile(
    r"(?:do(?:es)? not )?(?:work|live|study|attend|rent|commute|volunteer|collect|cycle|earn|ride|coach|own|practi[cs]e"
    r"|support|was born|was raised|grew up)s?\b(?! for th| on (?:it|th))"
)
# Thought, speech, wish, a deed under way or just done: none of them is how things stand.
_NO_STATE = re.compile(
    r"[这那他她它]|问|说|想|觉得|认为|知道|明白|懂|建议|承认|怀疑|意思|看看|试|先|等|死|刚才|马上|已经到|同意|不是|是不"
    r"|[找收看听]不?到|[吧嘛呀哈了]$|^(?:需要|要|[不没]有?(?:打算|准备|计划|要|去|用)|才不|去|来|给|把|帮|继续|换个)"
    r"|^的(?:.$|.{1,4}[很太真好挺])"
    r"|^(?:do(?:es)? not )?(?:think|know|see|mean|guess|need|want|understand|get|wonder|hope|agree|believe|feel|bet|say"
    r"|mind|care|remember|forget|expect|doubt|ask|tell|like|love|hate|miss|try|hear|suggest|recommend)s?\b"
    rf"|^(?:can|cannot|could|would|will|should|may|might|must|was(?! born| raised)|were|said|thought|meant"
    rf"|{PAST_TENSE})"
    r"\b|^(?:am|is|are) (?:not )?(?!doing an? |building|raising|recovering|renting|saving)\w+ing\b"
    r"|^ha(?:ve|s) (?:no|to|not|never)\b|\b(?:it|later|idea|problem|issue|bug)\b"
)


def self_description(clause: Clause) -> Candidate | None:
    is_own = clause.subject not in (None, OTHER) and _OWN.match(clause.subject_words)
    is_passing = (
        FOR_NOW.search(clause.plain) or ABOUT_THE_TALK.search(clause.plain) or _NO_STATE.search(clause.predicate)
    )
    if not is_own or is_passing or not _is_about_life(clause):
        return None
    return Candidate(text=clause.text, quote=clause.text, subject=clause.subject or USER, importance=0.4)


def _is_about_life(clause: Clause) -> bool:
    predicate = clause.predicate
    if clause.subject != USER:
        return len(predicate.split()) > 1 if predicate.isascii() else len(predicate) > 2 and predicate[0] != "的"
    if _LIFE.search(predicate) or _LASTING_VERB.match(predicate):
        return len(predicate) > 1
    return not predicate.isascii() and any(tag in ("ns", "nt") for _, tag in things.word_classes(predicate))
