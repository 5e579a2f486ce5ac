"""The one secret filter: passwords, keys, one-time codes, and ID, card and phone numbers."""

import re
from collections.abc import Callable
from functools import cache

MASK = "[已隐藏]"

_PASSWORD = (
    r"密码|密碼|口令|密钥|密鑰|秘钥|私钥|令牌|提取码|提取碼|解锁码|授权码|激活码|安全码|门禁码|開門碼|开门码"
    r"|(?<![a-z])(?:pass(?:word|wd|code|phrase)|pwd|pw|pin|cvv|cvc|secret[ _-]?key|client[ _-]?secret"
    r"|(?:api|access|private)[ _-]?key|token)(?![a-z])"
)
_CODE = (
    r"验证码|驗證碼|校验码|校驗碼|动态码|動態碼|确认码|认证码|登录码"
    r"|(?<![a-z])(?:otp|2fa|(?:verification|security|login|sms|auth\w*|one[- ]time|confirmation|access|door|your) code)"
)
_NUMBER_LABEL = (
    r"身份证|身份證|护照|護照|卡号|卡號|银行卡|銀行卡|信用卡|手机号|手機號|电话|電話|座机"
    r"|(?<![a-z])(?:passport|ssn|phone|tel|mobile|call me|card number|iban)(?![a-z])"
)
_NO_LOOKAROUND = re.compile(r"\(\?<?![^)]*\)")

SUSPECT = "(?i)" + _NO_LOOKAROUND.sub(
    "", rf"{_PASSWORD}|{_CODE}|\d[\d ().-]{{5,}}\d|[a-z0-9_+/=-]{{20}}|://[^ ]*[@=]|secret *[:=]|[０-９Ａ-Ｚａ-ｚ]"
)
"""Every text that `mask` would change matches this. It has no look-around, so Polars can skip the rest in bulk."""

ASKS_FOR_SECRET = "(?i)" + _NO_LOOKAROUND.sub(r"(?-u:\\b)", f"{_PASSWORD}|{_CODE}")
BARE_SECRET = r"^(?:是|就是|好像是|应该是|it's |it is )?\s*[!-~]*(?:[0-9][!-~]{3}|[!-~]{3}[0-9]|[a-z][A-Z][!-~]{3})[!-~]*\s*[。吧啊呀哦]?$"
"""A bubble that is nothing but a code. Soon after one that matches `ASKS_FOR_SECRET`, it is the answer."""

_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x3000: 0x20}
_PLAIN_WORDS = re.compile(r"[A-Za-z][a-z]*(?:['-][a-z]+)*|[A-Z]{2,5}|(?i:wi-?fi)|iP[a-z]+")
_NOT_A_PASSWORD = frozenset(
    """wrong incorrect correct invalid expired required missing strong weak long short same different secure safe
    changed saved stored written still also just already always never really very what that this there here something
    somewhere your their mine under behind inside from with about like case easy hard simple good fine okay ready
    working broken being going protected optional empty blank needed important only probably actually usually wifi
    too not the now""".split()  # noqa: SIM905
)
_NOT_A_QUANTITY = r"(?![\d%]|\.\d|\s?[年月日号点元块个次位人分秒米万千]|[-/:]\d)"


def _is_card(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(digit if place % 2 == 0 else sum(divmod(digit * 2, 10)) for place, digit in enumerate(digits)) % 10 == 0


def _is_random(token: str) -> bool:
    """Mixed case and digits that keep alternating, as no word, slug or file name does."""
    changes = len(re.findall(r"[A-Z]+|[a-z]+|\d+", token))
    return changes >= len(token) / 3 and any(map(str.isdigit, token))


def _is_stated_password(token: str) -> bool:
    return token.lower().rstrip(".!?") not in _NOT_A_PASSWORD and any(map(str.isalnum, token))


def _looks_like_password(token: str) -> bool:
    word = token.strip(".,!?:;()\"'")
    is_date_or_link = re.match(r"https?:|\d{1,4}[-/:.]\d{1,2}(?!\d)|(?:19|20)\d\d$", word)
    return len(word) >= 4 and any(map(str.isalnum, word)) and not (_PLAIN_WORDS.fullmatch(word) or is_date_or_link)


@cache
def _rules() -> list[tuple[re.Pattern[str], Callable[[str], bool]]]:
    """Each pattern's first group is masked if its test agrees. Every gap is bounded, to keep the time linear."""
    token = r"[!#-+\--~]"
    stated = r"(?:[是为為:=]|改成|改为|改為|换成|換成|设成|设为|设置为|\b(?:is|was)\b)"
    rules: list[tuple[str, Callable[[str], bool]]] = [
        (r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}KEY-----|\Z))", bool),
        (r"(?<![a-z0-9])((?:sk|pk|rk|tp|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[-_][\w-]{17,})", bool),
        (r"(?<![a-z0-9])(?-i:((?:AKIA|ASIA|LTAI|AKID|AIza)[\w-]{16,}|eyJ[\w-]{17,}\.[\w.-]{8,}))", bool),
        (r"\bbearer\s([\w.~+/=-]{20,})", bool),
        (r"://[^\s/:@]{1,64}:([^\s/@]{1,128})@", bool),
        (
            r"(?:[?&][\w-]{0,20}(?:token|key|secret|pwd|password|sig|signature|auth|ticket)=|secret ?[:=] ?)([\w%.~+/=-]{4,})",
            bool,
        ),
        (
            rf"(?:{_PASSWORD})[\"']?\s{{0,3}}(?:就|还|也|好像|应该)?(?:{stated}了?\s{{0,3}}){{1,2}}[\"'“‘「]?({token}{{4,}})",
            _is_stated_password,
        ),
        (rf"(?:密码|密碼|口令)\s{{0,3}}([a-z]{{6,}})(?!{token})", _is_stated_password),
        (
            rf"(?:{_PASSWORD})[^\n。!-~]{{0,12}}[:,=]?[^\n。!-~]{{0,6}}\n?(?>({token}{{4,}}))(?<![:=])(?!\s?[年月日号点元块个次位人])",
            _looks_like_password,
        ),
        (
            rf"(?:{_PASSWORD})(?: [\w']{{1,12}}){{0,5}}? (?:is|was|to|now|it's):? [\"']?({token}{{4,}})",
            _looks_like_password,
        ),
        (
            rf"(?<!{token})({token}{{4,64}})\s?(?:就是|是|is (?:the|my|your) )[^\n。,]{{0,8}}?(?:{_PASSWORD})",
            _looks_like_password,
        ),
        (r"(?:密码|密碼)(?:是|为|為|:){1,2}\s?([零〇一二三四五六七八九幺两]{4,})", bool),
        (
            rf"(?:{_CODE})[^\d。]{{0,20}}?((?-i:[A-Za-z]{{0,4}})\d{{3}}[ -]\d{{3}}|\d{{4,8}}|(?=[a-z]{{0,7}}\d)[a-z\d]{{5,8}}\b){_NOT_A_QUANTITY}",
            bool,
        ),
        (rf"(?<!\d)(\d{{4,8}}){_NOT_A_QUANTITY}\s?(?:\(|就?是|为|為|is )[^\d\n。]{{0,20}}(?:{_CODE})", bool),
        (r"(?<![\da-z])([1-9]\d{5} ?(?:19|20)\d\d ?[01]\d[0-3]\d ?\d{3}[\dx])(?![\da-z])", bool),
        (r"(?<![\d-])([2-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]?\d{1,3})?|\d{3}-\d\d-\d{4})(?![\d-])", bool),
        (r"(?<![\da-z.])(62\d{14,17})(?!\d)", bool),
        (r"(?<![\da-z.])([3-6]\d{14,18}|3\d{3} \d{6} \d{5})(?!\d)", _is_card),
        (r"(?<![\d.])((?:\+?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4})(?![\d元])", bool),
        (
            r"(?<![\w+-])(\+\d{1,3}[ -]?\(?\d(?:[ )-]{0,2}\d){6,12}|0\d{2,3}-\d{7,8}|(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4})(?!\d)",
            bool,
        ),
        (
            rf"(?:{_NUMBER_LABEL})[^\d\n。,]{{0,12}}?(?!\d{{4}}-\d\d?-\d)([a-z]{{0,2}}\d(?:[ -]?\d){{6,22}}x?)(?![\d元块])",
            bool,
        ),
        (r"(?<![\w/.=%+-])([a-z\d_+-]{32,}={0,2})(?![\w/.])", _is_random),
    ]
    return [(re.compile(pattern, re.IGNORECASE | re.ASCII), test) for pattern, test in rules]


def mask(text: str) -> str:
    """The text with each secret replaced by `MASK`, and nothing else changed."""
    if not re.search(SUSPECT, text):
        return text
    narrow = text.translate(_NARROW)
    spans = sorted(found.span(1) for pattern, test in _rules() for found in pattern.finditer(narrow) if test(found[1]))
    pieces: list[str] = []
    cursor = 0
    for start, end in spans:
        if start >= cursor:
            pieces += text[cursor:start], MASK
        cursor = max(cursor, end)
    return "".join(pieces) + text[cursor:]


def has_secret(text: str) -> bool:
    return mask(text) != text
