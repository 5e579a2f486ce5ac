"""The one secret filter: passwords, keys, one-time codes, and ID, card and phone numbers."""

import re
from collections.abc import Callable, Iterator
from functools import cache

MASK = "[已隐藏]"

_BEFORE, _AFTER = "(?<![a-z])", "(?![a-z])"
_PASSWORD = (
    r"密 ?[码碼]|密[钥鑰]|口令|[秘私]钥|令牌|(?:提取|解锁|授权|激活|安全|门禁|开门|開門|恢复|pin)[码碼]"
    rf"|{_BEFORE}(?:pass(?:words?|wd|code|phrase)|pwd|psw|pw|mima|pin|cvv|cvc|token|bearer|client[ _-]?secret"
    rf"|(?:api|access|private|secret|licen[cs]e)[ _-]?key){_AFTER}"
)
_NAMED_CODE = (
    r"(?:验证|驗證|校验|校驗|动态|動態|确认|认证|認證|登录|短信|收到的)[码碼]"
    rf"|{_BEFORE}(?:otp|2fa|(?:verification|security|login|sms|auth[a-z]*|one[- ]time|confirmation|access|door|gate"
    rf"|whatsapp|google|telegram) code){_AFTER}"
)
# As often a program as a secret, so its value must be stated outright.
_SOME_CODE = rf"(?:^|{_BEFORE}(?:the|my|your(?: [a-z]+)?(?: id)?) )code{_AFTER}"
_CODE = f"{_NAMED_CODE}|{_SOME_CODE}"
_SEED = "助记词|助記詞|(?:seed|recovery) phrase|mnemonic"
_TO_SIGN_IN = " to (?:verify|log ?in|sign in)"
_NUMBER_LABEL = (
    r"(?:身份|通行|驾驶)[证證]|驾照|社保[号卡]|护照|護照|[卡账帳][号號]|[银銀]行卡|信用卡|手[机機]|[电電][话話]|座机|号码|號碼"
    rf"|{_BEFORE}(?:passport|ssn|iban|phone|tel|mobile|cell|(?:call|ring|text|reach) me|my number"
    rf"|(?:card|account|id) (?:number|no)){_AFTER}"
)


def _portable(pattern: str) -> str:
    """The pattern without look-around, which Polars lacks."""
    return "(?i)" + pattern.replace(_BEFORE, "(?:^|[^a-z])").replace(_AFTER, "(?:[^a-z]|$)")


SUSPECT = _portable(
    rf"{_PASSWORD}|{_CODE}|{_SEED}|\d[\d ().－-]{{5,}}\d|[a-z0-9_+/=-]{{20}}|://[^ ]*[@=]"
    rf"|(?:secret|pass|key) ?[:=：是]|\d{_TO_SIGN_IN}|[０-９Ａ-Ｚａ-ｚ]"
)
"""Only a text that matches this can hold a secret, so the rest are skipped in bulk."""

ASKS_FOR_SECRET = _portable(f"{_PASSWORD}|{_CODE}")
BARE_SECRET = (
    r"^(?:(?:就|还|好像|应该)?是|改[成为]了?|你?试[试下]|[Ii]t's|[Ii]t is|[Tt]ry)?[\s:：]*[!-9;-~]*"
    r"(?:[0-9][!-9;-~]{3}|[!-9;-~]{3}[0-9]|[a-z][A-Z][!-9;-~]{3})"
    r"[!-9;-~]*[\s，]*"
    r"(?:你?试(?:试看?|一?下)|(?:就是)?这个|[全都][是为]?[大小]写|别告诉别人|try (?:it|that))?[。！吧啊呀哦哈]?$"
)
"""A bubble that is nothing but a code. Beside one that matches `ASKS_FOR_SECRET`, it is the answer."""

AWAITS_PASSWORD = _portable(
    rf"(?:{_PASSWORD})(?:[^\n。，]{{0,4}}(?:多少|什[么麼]|啥|[发發][我你给給一]|给我|給我)"
    r"|[是为為]?[ :：?？]+$|[是为為呢]$|is:?$)"
    rf"|(?:[发發给給]|告[诉訴])[我你一下]{{1,3}}[^\n。，]{{0,8}}(?:{_PASSWORD})"
    rf"|(?:what(?:['’]?s| is| was)|(?:send|give|tell|text) me|here(?:['’]?s| is))[^\n.,]{{0,24}}(?:{_PASSWORD})"
)
"""A message that outright asks for a password, or says that one follows. Then even a `LONE_WORD` is the password."""
LONE_WORD = r"^[A-Za-z]{6,64}$"
USUAL_REPLY = (
    r"(?i)^(?:(?:[aeo]*h+[aeio]*)+|lo+l+|lmf?ao+|e*m+|o+k+(?:ok)*|no+|ye+s+|thank(?:s+|you)|cheers|please|sorry+"
    r"|really|seriously|forgot(?:ten)?|checking|looking|coming|moment|second|minute|anyone|nothing|whatever|nevermind"
    r"|perfect|awesome|gotcha|alright|worked|working|connected|changed|expired|incorrect|invalid|password)$"
)

_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}
_PLAIN_WORDS = re.compile(
    r"[A-Za-z][a-z]*(?:['/-][a-z]+)*|[A-Z]{2,5}|(?i:wi-?fi|1password|win\d\d)|[A-Za-z]+[A-Z][a-z]+"
)
_NOT_A_PASSWORD = re.compile(
    r"wrong|(?:in)?correct|(?:in)?valid|strong|weak|long|short|same|different|secure|safe|written|still|also|just"
    r"|already|always|never|very|what|that|this|there|here|some[a-z]+|your|their|mine|under|behind|inside|from|with"
    r"|about|like|case|easy|hard|simple|good|fine|okay|ready|broken|optional|empty|blank|important|wifi|right|gone|lost"
    r"|[a-z]+(?:ing|ed|ly)"
)
_GRAMMAR = re.compile(
    r"\b(?:an?|the|i|it|is|in|on|at|of|to|too|for|by|as|so|and|or|but|if|not?|now|my|me|you|we|he|she|they|them|his|her"
    r"|our|all|any|every|more|than|only|again|anymore|enough|because|when|though|today|case"
    r"|last|next|before|after|each|once|until|unless|since|up|down|out|off|over|pretty|quite|way|btw)\b"
)
_SIGN = r"[!#-+\--~]"
_VALUE = rf"{_SIGN}{{4,500}}+"
_HAN = r"[^\n。!-~]"
_PASSWORD_IS = (
    rf"(?:{_PASSWORD})[\"']?\s{{0,3}}(?:就|还|也|好像|应该)?"
    r"(?:(?:[是为為:=]|(?:改|换|換|设|设置|重置)[成为為])了?\s{0,3}){1,2}"
)
_NO_UNIT = r"(?![\d%]|\.\d|\s?[年月日号点元块个次位人分秒米万千]|[-/:]\d)"
# Digits in groups, or spelled out.
_DICTATED = (
    r"(?:[是为為: ]| is){0,3}(?!(?:19|20)\d\d-)(?=[\d -]{6}|\D)"
    rf"(\d{{1,4}}(?:[ -]\d{{1,4}}){{1,7}}+|[零〇一二三四五六七八九幺两]{{4,}}+){_NO_UNIT}"
)


def _is_card(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(digit if place % 2 == 0 else sum(divmod(digit * 2, 10)) for place, digit in enumerate(digits)) % 10 == 0


def _is_random(token: str) -> bool:
    """Letters and digits that keep alternating, as in no word, slug or file name."""
    return len(re.findall(r"[A-Z]+|[a-z]+|\d+", token)) >= len(token) / 3 and any(map(str.isdigit, token))


def _is_a_value(token: str) -> bool:
    return token.lower() not in ("wifi", "true", "false", "null", "none") and any(map(str.isalnum, token))


def _may_be_password(token: str) -> bool:
    """After an English "is", most words only describe the password."""
    return _is_a_value(token) and not _NOT_A_PASSWORD.fullmatch(token.lower().rstrip(".!?"))


def _is_passphrase(words: str) -> bool:
    """Words strung together with no grammar between them. Among many, one may happen to describe a password."""
    each = words.lower().split()
    describing = sum(bool(_NOT_A_PASSWORD.fullmatch(word)) for word in each)
    return not _GRAMMAR.search(words.lower()) and describing <= len(each) // 4


def _looks_like_password(token: str) -> bool:
    word = token.strip(".,!?:;()\"'")
    is_date_or_link = re.match(r"https?:|\d{1,4}[-/:.]\d{1,2}(?!\d)|(?:19|20)\d\d$", word)
    return len(word) >= 4 and any(map(str.isalnum, word)) and not (_PLAIN_WORDS.fullmatch(word) or is_date_or_link)


# Each pattern's first group is masked if its test agrees. Every gap is bounded, which keeps the time linear.
Rules = dict[str, Callable[[str], bool]]
_KEYS: Rules = {
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}KEY-----|\Z))": bool,
    r"(?<![a-z0-9])((?:sk|pk|rk|tp|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm)[-_][\w-]{17,})": bool,
    r"(?<![\w-])(?-i:((?:AKIA|ASIA|LTAI|AKID|AIza)[\w-]{16,}|eyJ[\w-]{17,}\.[\w.-]{8,}))": bool,
    r"\bbearer\s([\w.~+/=-]{20,})": bool,
    r"://[^\s/:@]{1,64}:([^\s/@。]{1,128})@": bool,
    r"(?:[?&][\w-]{0,20}(?:token|key|pwd|password|sig|signature|auth|ticket)=|secret ?= ?)([\w%.~+/=-]{4,})": bool,
    rf"(?:secret|\bpass|\bkey) ?[:是] ?({_VALUE})": _looks_like_password,
    r"(?<![\w/.=%+-])(?<!commit )([a-z\d_+-]{32,}+={0,2})(?![\w/]|\.\w)": _is_random,
}
_PASSWORDS: Rules = {
    # 密码是 x, password: x
    rf"{_PASSWORD_IS}[\"'“‘「]?({_VALUE}|\d{{3}}{_NO_UNIT})(?!\s?[年位])": _is_a_value,
    # password is x
    rf"(?:{_PASSWORD}) (?:is|was):?\s{{1,3}}[\"'“‘]?({_VALUE}|\d{{3}}{_NO_UNIT})": _may_be_password,
    # 密码是“x y”
    rf"(?:{_PASSWORD_IS}|(?:{_PASSWORD}) is )[\"'“「]([^\"'”」\n。]{{3,64}})[\"'”」]": bool,
    # passphrase: x y z
    rf"(?:{_PASSWORD_IS}|(?:{_PASSWORD}) (?:is|was):? )"
    r"((?:[a-z\d]{1,20}+ ){1,11}+[a-z\d]{1,20}+)(?![\w'’-])": _is_passphrase,
    # 密码 x, where x has no digit to give it away
    rf"(?:密[码碼钥]|口令|授权码|激活码)\s{{0,3}}([a-z]{{6,64}})(?!{_SIGN})": _is_a_value,
    rf"提取[码碼]\s{{0,3}}([a-z]{{4}})(?!{_SIGN})": bool,
    rf"(?:cv[vc]2?|安全[码碼])\s?(\d{{3}}){_NO_UNIT}": bool,
    rf"(?:{_PASSWORD}){_DICTATED}": bool,
    # 账号密码：name x
    rf"(?:[账帐帳][号號户]|用户名|user(?:name)?|login)(?:[和跟/&、 ]| and )?(?:{_PASSWORD})"
    rf"(?:分别|[是为:= ]|are|is){{0,4}}{_SIGN}{{3,64}}+(?:[\s,、和/]{{1,3}}| and )({_VALUE})": _looks_like_password,
    # 密码我改了一下，现在是 x. Past a comma the clause must still be about it.
    rf"(?:{_PASSWORD}){_HAN}{{0,16}}(?:[:=]{_HAN}{{0,8}}|,(?:{_HAN}{{0,8}}[是为為成用试的:]了?)?\s{{0,2}})?\n?"
    rf"(?!,)({_VALUE})(?<![:=])(?!\s?[年月日号点元块个次位人])": _looks_like_password,
    # the password for the router is x
    rf"(?:{_PASSWORD})(?:,? [\w'-]{{1,12}}){{0,6}}?(?: is| are| was| to| now|'s| ?[-=]+>?|:):? [\"']?"
    rf"({_VALUE})": _looks_like_password,
    # x 是密码
    rf"(?<!{_SIGN})({_SIGN}{{4,64}})[\s,]?(?:这?就?是|is (?:the|my|your) )[^\n。,]{{0,8}}?"
    rf"(?:{_PASSWORD})": _looks_like_password,
}
_CODES: Rules = {
    # 验证码（5分钟内有效）x, the code for the gate is x
    rf"(?:(?:{_NAMED_CODE})(?:[^\d。]|\d\d?\s?(?:分|秒|min)){{0,20}}?"
    rf"|(?:{_SOME_CODE})(?:[a-z ]{{0,24}}(?: is| was|'s|:))?:?\s)"
    rf"(\d{{3}}[ -]\d{{3}}|\d{{4,8}}|\b(?=[a-z]{{0,7}}\d)[a-z\d]{{5,8}}\b){_NO_UNIT}": bool,
    rf"(?:{_NAMED_CODE}){_DICTATED}": bool,
    # x 是验证码, use x to sign in
    rf"(?<!\d)(\d{{4,8}}){_NO_UNIT}\s?(?:\(|就?是|为|為|is )[^\d\n。]{{0,20}}(?:{_CODE})": bool,
    rf"(?<![\d.,])(\d{{4,8}}){_TO_SIGN_IN}": bool,
}
_NUMBERS: Rules = {
    r"(?<![\da-z])([1-9]\d{5}[ -]?(?:19|20)\d\d ?[01]\d ?[0-3]\d[ -]?\d{3}[\dx])(?![\da-z])": bool,
    r"(?<![\d-])([3-6]\d{3}(?:[ -] ?\d{4}){3}(?:[ -]?\d{1,3})?|\d{3}-\d\d-\d{4})(?![\d-])": bool,
    r"(?<![\da-z.])((?:62|9558)\d{14,17})(?!\d)": bool,
    r"(?<![\da-z.])([3-6]\d{14,18}|2[2-7]\d{14}|3\d{3} \d{6} \d{5})(?!\d)": _is_card,
    r"(?<!\d)(?<!\d\.)((?:(?:\+|00)?86[ -]?)?1[3-9]\d"
    r"(?:[ -]?\d{4}[ -]?\d{4}|[ -]\d{3}[ -]\d{5}|\.\d{4}\.\d{4}))(?![\d元])": bool,
    r"(?<![\w+-])(\+\d{1,3}[ -]?\(?\d(?:[ )-]{0,2}\d){6,12}|0\d{2,3}-\d{7,8})(?!\d)": bool,
    r"(?<![\w.+-])((?:\(0\d{2,3}\) ?|0[1-9]\d\d?[ -])[2-9]\d{2,3}[ -]?\d{4}|07\d{3} \d{6})(?!\d)": bool,
    r"(?<![\w.+-])((?:1[ -])?(?:(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]|\(?[2-9]\d\d\)? [2-9]\d\d )\d{4})(?![\d元])": bool,
    rf"(?:{_NUMBER_LABEL})[^\d\n。,]{{0,12}}?(?!\d{{4}}-\d\d?-\d|20\d\d-20\d\d)"
    r"([a-z]{0,2}(?:\d{7,}+x?|\d{3,6}(?:[ -]\d{3,8}){2,5}+|\d{3,5}[ -]\d{4,8}))(?![\d元块])": bool,
}


# Most suspects only hold a number, so each set of rules waits for its own cue.
_CUES: dict[str, Rules] = {
    r"[\w%.~+/=-]{20}|[:=]|[sty] ?是|-----": _KEYS,
    _PASSWORD: _PASSWORDS,
    _SEED: {rf"(?:{_SEED})[^a-z。]{{0,8}}(?:is:? )?((?:[a-z]{{3,8}}\s){{11,23}}[a-z]{{3,8}})\b": bool},
    f"{_CODE}|{_TO_SIGN_IN}": _CODES,
    r"\d\d": _NUMBERS,
}


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


def _spans(rule: str, test: Callable[[str], bool], text: str) -> Iterator[tuple[int, int]]:
    at = 0
    while found := _compiled(rule).search(text, at):
        if is_secret := test(found[1]):
            yield found.span(1)
        # What turned out to be no secret may hold the cue of one.
        at = found.end() if is_secret else found.start() + 1


def mask(text: str) -> str:
    """The text with each secret replaced by `MASK`, and nothing else changed."""
    return mask_suspect(text) if re.search(SUSPECT, text) else text


def mask_suspect(text: str) -> str:
    """`mask`, for a text already known to match `SUSPECT`."""
    # No rule reads on past a full stop, and none should past a secret that is already masked.
    narrow = text.translate(_NARROW).replace(MASK, "。" * len(MASK))
    rules = [rule for cue, rules in _CUES.items() if _compiled(cue).search(narrow) for rule in rules.items()]
    spans = sorted(span for rule, test in rules for span in _spans(rule, test, narrow))
    if not spans:
        return text
    pieces: list[str] = []
    cursor = 0
    for start, end in spans:
        if start >= cursor:
            pieces += text[cursor:start], MASK
        cursor = max(cursor, end)
    return mask("".join(pieces) + text[cursor:])


def has_secret(text: str) -> bool:
    return mask(text) != text
