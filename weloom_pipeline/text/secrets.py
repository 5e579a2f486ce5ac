"""The one secret filter: passwords, keys, one-time codes, and ID, card and phone numbers."""

import re
from collections.abc import Callable
from functools import cache

MASK = "[已隐藏]"

_BEFORE, _AFTER = "(?<![a-z])", "(?![a-z])"
_PASSWORD = (
    r"密[码碼钥鑰]|口令|[秘私]钥|令牌|(?:提取|解锁|授权|激活|安全|门禁|开门|開門|恢复|pin)[码碼]"
    rf"|{_BEFORE}(?:pass(?:word|wd|code|phrase)|pwd|pw|pin|cvv|cvc|token|client[ _-]?secret"
    rf"|(?:api|access|private|secret|licen[cs]e)[ _-]?key){_AFTER}"
)
_CODE = (
    r"(?:验证|驗證|校验|校驗|动态|動態|确认|认证|認證|登录|短信)[码碼]"
    rf"|{_BEFORE}(?:otp|2fa|(?:verification|security|login|sms|auth[a-z]*|one[- ]time|confirmation|access|door|gate"
    rf"|the|your|whatsapp|google|telegram) code){_AFTER}"
)
_NUMBER_LABEL = (
    r"身份[证證]|护照|護照|[卡账帳][号號]|[银銀]行卡|信用卡|手[机機]|[电電][话話]|座机|号码|號碼"
    rf"|{_BEFORE}(?:passport|ssn|iban|phone|tel|mobile|cell|call me|my number"
    rf"|(?:card|account|id) (?:number|no)){_AFTER}"
)


def _portable(pattern: str) -> str:
    """The pattern without look-around, which Polars lacks."""
    return "(?i)" + pattern.replace(_BEFORE, "(?:^|[^a-z])").replace(_AFTER, "(?:[^a-z]|$)")


SUSPECT = _portable(
    rf"{_PASSWORD}|{_CODE}|\d[\d ().－-]{{5,}}\d|[a-z0-9_+/=-]{{20}}|://[^ ]*[@=]|secret ?[:=]|[０-９Ａ-Ｚａ-ｚ]"
)
"""Only a text that matches this can hold a secret, so the rest are skipped in bulk."""

ASKS_FOR_SECRET = _portable(f"{_PASSWORD}|{_CODE}")
BARE_SECRET = (
    r"^(?:是|就是|好像是|应该是|[Ii]t's|[Ii]t is)?\s*[!-9;-~]*"
    r"(?:[0-9][!-9;-~]{3}|[!-9;-~]{3}[0-9]|[a-z][A-Z][!-9;-~]{3})"
    r"[!-9;-~]*\s*[。吧啊呀哦]?$"
)
"""A bubble that is nothing but a code. Beside one that matches `ASKS_FOR_SECRET`, it is the answer."""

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
_TOKEN = r"[!#-+\--~]"
_STATED = r"(?:[是为為:=]|(?:改|换|換|设|设置|重置)[成为為]|\b(?:is|was)\b)"
_NO_UNIT = r"(?![\d%]|\.\d|\s?[年月日号点元块个次位人分秒米万千]|[-/:]\d)"


def _is_card(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(digit if place % 2 == 0 else sum(divmod(digit * 2, 10)) for place, digit in enumerate(digits)) % 10 == 0


def _is_random(token: str) -> bool:
    """Letters and digits that keep alternating, as in no word, slug or file name."""
    return len(re.findall(r"[A-Z]+|[a-z]+|\d+", token)) >= len(token) / 3 and any(map(str.isdigit, token))


def _may_be_password(token: str) -> bool:
    return not _NOT_A_PASSWORD.fullmatch(token.lower().rstrip(".!?")) and any(map(str.isalnum, token))


def _looks_like_password(token: str) -> bool:
    word = token.strip(".,!?:;()\"'")
    is_date_or_link = re.match(r"https?:|\d{1,4}[-/:.]\d{1,2}(?!\d)|(?:19|20)\d\d$", word)
    return len(word) >= 4 and any(map(str.isalnum, word)) and not (_PLAIN_WORDS.fullmatch(word) or is_date_or_link)


# Each pattern's first group is masked if its test agrees. Every gap is bounded, which keeps the time linear.
Rules = dict[str, Callable[[str], bool]]
_KEYS: Rules = {
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}KEY-----|\Z))": bool,
    r"(?<![a-z0-9])((?:sk|pk|rk|tp|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_][\w-]{17,})": bool,
    r"(?<![\w-])(?-i:((?:AKIA|ASIA|LTAI|AKID|AIza)[\w-]{16,}|eyJ[\w-]{17,}\.[\w.-]{8,}))": bool,
    r"\bbearer\s([\w.~+/=-]{20,})": bool,
    r"://[^\s/:@]{1,64}:([^\s/@。]{1,128})@": bool,
    r"(?:[?&][\w-]{0,20}(?:token|key|pwd|password|sig|signature|auth|ticket)=|secret ?= ?)([\w%.~+/=-]{4,})": bool,
    r"secret ?: ?([\w%.~+/=-]{4,})": _looks_like_password,
    r"(?<![\w/.=%+-])([a-z\d_+-]{32,}+={0,2})(?![\w/]|\.\w)": _is_random,
}
_PASSWORDS: Rules = {
    # 密码是 x, password: x
    rf"(?:{_PASSWORD})[\"']?\s{{0,3}}(?:就|还|也|好像|应该)?(?:{_STATED}了?\s{{0,3}}){{1,2}}[\"'“‘「]?"
    rf"({_TOKEN}{{4,}}+|\d{{3}}{_NO_UNIT})(?!\s?[年位])": _may_be_password,
    rf"(?:密[码碼]|口令)\s{{0,3}}([a-z]{{6,}})(?!{_TOKEN})": _may_be_password,
    r"密[码碼][是为為:]{1,2}\s?([零〇一二三四五六七八九幺两]{4,})": bool,
    # 密码我改了一下，现在是 x
    rf"(?:{_PASSWORD})[^\n。!-~]{{0,12}}[:,=]?[^\n。!-~]{{0,8}}\n?({_TOKEN}{{4,}}+)(?<![:=])"
    r"(?!\s?[年月日号点元块个次位人])": _looks_like_password,
    # the password for the router is x
    rf"(?:{_PASSWORD})(?:,? [\w'-]{{1,12}}){{0,6}}?(?: is| was| to| now| it's|:):? [\"']?"
    rf"({_TOKEN}{{4,}})": _looks_like_password,
    # x 是密码
    rf"(?<!{_TOKEN})({_TOKEN}{{4,64}})[\s,]?(?:这?就?是|is (?:the|my|your) )[^\n。,]{{0,8}}?"
    rf"(?:{_PASSWORD})": _looks_like_password,
}
_CODES: Rules = {
    rf"(?:{_CODE})[^\d。]{{0,20}}?(\d{{3}}[ -]\d{{3}}|\d{{4,8}}|\b(?=[a-z]{{0,7}}\d)[a-z\d]{{5,8}}\b){_NO_UNIT}": bool,
    rf"(?<!\d)(\d{{4,8}}){_NO_UNIT}\s?(?:\(|就?是|为|為|is )[^\d\n。]{{0,20}}(?:{_CODE})": bool,
}
_NUMBERS: Rules = {
    r"(?<![\da-z])([1-9]\d{5} ?(?:19|20)\d\d ?[01]\d[0-3]\d ?\d{3}[\dx])(?![\da-z])": bool,
    r"(?<![\d-])([3-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]?\d{1,3})?|\d{3}-\d\d-\d{4})(?![\d-])": bool,
    r"(?<![\da-z.])(62\d{14,17})(?!\d)": bool,
    r"(?<![\da-z.])([3-6]\d{14,18}|3\d{3} \d{6} \d{5})(?!\d)": _is_card,
    r"(?<!\d)(?<!\d\.)((?:\+?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4})(?![\d元])": bool,
    r"(?<![\w+-])(\+\d{1,3}[ -]?\(?\d(?:[ )-]{0,2}\d){6,12}|0\d{2,3}-\d{7,8})(?!\d)": bool,
    r"(?<![\w.+-])((?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4})(?!\d)": bool,
    rf"(?:{_NUMBER_LABEL})[^\d\n。,]{{0,12}}?(?!\d{{4}}-\d\d?-\d)"
    r"([a-z]{0,2}(?:\d{7,}+x?|\d{3,6}(?:[ -]\d{3,8}){2,5}+|\d{3,5}[ -]\d{4,8}))(?![\d元块])": bool,
}


# Most suspects only hold a number, so each set of rules waits for its own cue.
_CUES = {r"[\w%.~+/=-]{20}|[:=]|-----": _KEYS, _PASSWORD: _PASSWORDS, _CODE: _CODES, r"\d\d": _NUMBERS}


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


def mask(text: str) -> str:
    """The text with each secret replaced by `MASK`, and nothing else changed."""
    if not re.search(SUSPECT, text):
        return text
    # No rule reads on past a full stop, and none should past a secret that is already masked.
    narrow = text.translate(_NARROW).replace(MASK, "。" * len(MASK))
    rules = [rule for cue, rules in _CUES.items() if _compiled(cue).search(narrow) for rule in rules.items()]
    spans = sorted(
        found.span(1) for rule, test in rules for found in _compiled(rule).finditer(narrow) if test(found[1])
    )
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
