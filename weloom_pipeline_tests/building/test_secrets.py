"""Every secret here is invented."""

import random

import polars as pl
import pytest

from weloom_pipeline.text.secrets import MASK, SUSPECT, mask

MASKED = [
    "wifi密码是 <Zq81234567x>",
    "密码：<hunter>",
    "我把密码改成了<Plum#7731tree>，记一下",
    "密码我昨晚改了一下，现在是<abc12345>",
    "门锁密码<802913#>",
    "家里密碼是<８０２９１３>",
    "账号 zhiyao 密码 <moonlight>",
    "密码是<八零二九一三>",
    "<Tr0ub4dor> 是新的密码",
    "网盘链接发你了 提取码: <x7k2>",
    "PIN码<7742>",
    "my password is <sunflower>",
    "The password for the guest router is <Hunter22>",
    "wifi pw: <blue-heron-9>",
    "changed the password to <n3wP@ss>",
    'config has "api_key": "<abcd1234efgh>"',
    "DB_PASSWORD=<s3cr3t!>",
    "cvv is <731>",
    "验证码 <482915>，别告诉别人",
    "【银行】您的验证码为<7731>，5分钟内有效",
    "<482915>（登录验证码）",
    "验证码是<A7K2P9>",
    "Your verification code is <482-915>",
    "<482915> is your login code",
    "the code is <4829>",
    "用这个 <sk-inventedForThisTest0000aaaa1111>",
    "<ghp_inventedForThisTest0000aaaa1111bbbb>",
    "<AKIAINVENTED0000TEST>",
    "Authorization: Bearer <abcdefghij0123456789ABCDEF>",
    "postgres://app:<pa55word>@db.example.invalid/main",
    "https://example.invalid/s?id=3&access_token=<Ab12Cd34>",
    "<9f86d081884c7d659a2feaa0c55ad015>",
    "<-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----->",
    "身份证<99010119900101123X>发你",
    "卡号 <6222 0200 1234 5678 901>",
    "打到<6222020012345678901>",
    "<4111111111111111>",
    "我的新号<13800138000>",
    "打 <138-0013-8000> 找他",
    "<+86 138 0013 8000>",
    "手机<１３８００１３８０００>",
    "座机 <010-12345678>",
    "call <(415) 555-0134> tonight",
    "<+44 7700 900123>",
    "护照号<E12345678>",
    "港澳通行证 <C12345678>",
    "<008613800138000>",
    "<(021) 6234 5678>",
    "<0571 88123456> 找王老师",
    "<07700 900123> is mine",
    "密码是“<芝麻开门>”",
    'DB_PASSWORD="<p@ss w0rd>"',
    "邮箱授权码 <qwertyuiopasdfgh>",
    "提取码 <xkqz>",
    "cvv <737>",
    "密码是<xiaoming>",
    "password: <beijing>",
    "保险箱密码 <62-18-45>",
    "密码是 <135 246>",
    "验证码是 <4 8 2 9 1 6>",
    "验证码是<四八二九一五>",
    "验证码（5分钟内有效）：<482915>",
    "Your Apple ID Code is: <482915>",
    "<482915> is your Instagram code",
    "user: bob pass: <hunter22>",
    "Password -> <hunter22>",
    "我的key是 <7f3a9c2b1d4e>",
    "<990101-19900101-1230>",
    "<138.0013.8000>",
    "<1-415-555-0134>",
    "Bearer <abc123def456>",
    "Use <482913> to verify your account",
    "the code for the gate is <4829>",
    "my passphrase is <correct horse battery staple>",
    "Passphrase: <purple monkey dishwasher 42>, keep it safe",
    "the wifi password is <blue heron>",
    "密码是 <wo ai chi huoguo>，没有空格",
    "助记词：<apple brave cider dance eagle fable giant habit ivory jelly koala lemon>",
]
UNTOUCHED = [
    "要定期换密码，别偷懒",
    "密码是多少？",
    "密码忘了，2024年改过一次",
    "密码至少要8位",
    "密码是2019年设的",
    "我用 1Password 存密码",
    "密码存在 iPhone 里",
    "验证码没收到，等了120秒",
    "验证码5分钟内有效",
    "my password is wrong again",
    "The password is stored in the vault",
    "I forgot my password yesterday",
    "pin the message to the top",
    "went shopping for 12345 beads",
    "it's a secret: nobody knows",
    "the code is broken on line 12",
    "房租 3500，押金 7000",
    "2024-03-15 14:30 见",
    "2019-2023 在杭州",
    "订单号 20240101123456",
    "快递单号 SF1234567890123",
    "总共 12800000 元",
    "圆周率 3.14159265358979",
    "手机 5999 买的",
    "航班 CA1234，座位 32A",
    "https://example.invalid/posts/a-long-walk-through-the-old-town-2024",
    "哈哈哈2333333333",
    "the code is broken since 2019",
    "your code returns 5000 rows in utf8mb4",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "the bearer of bad news",
    "助记词千万别告诉别人",
    "账号密码都忘了",
    "密码忘了，房间号1208",
    "密码要求 8-16 位",
    "密码 2024-03-15 到期",
    "电话费 2024-2025 涨了",
    "error code 40001",
    "the key: patience",
    "东经135.12345678",
    "username and password are both wrong",
    "my passphrase is too long to remember",
    "the password is case sensitive",
    "the password is written down somewhere",
    "my password was changed last week",
    "the password is still working fine",
]


@pytest.mark.parametrize("marked", MASKED)
def test_only_the_secret_is_masked(marked):
    before, _, rest = marked.partition("<")
    secret, _, after = rest.rpartition(">")
    assert mask(before + secret + after) == before + MASK + after
    assert pl.Series([before + secret + after]).str.contains(SUSPECT).all()


@pytest.mark.parametrize(
    "text",
    ["账号密码：zhiyao hunter22", "账号和密码分别是 zhiyao，hunter22", "username and password are zy1 / hunter22"],
)
def test_a_password_that_follows_its_account_is_masked(text):
    assert mask(text).endswith(MASK)


@pytest.mark.parametrize("text", UNTOUCHED)
def test_ordinary_text_stays(text):
    assert mask(text) == text


def test_secrets_stay_masked_among_other_sentences_and_masking_twice_changes_nothing():
    rng = random.Random(1)
    for _ in range(400):
        marked = rng.choice(MASKED)
        sentences = [marked.replace("<", "").replace(">", ""), *rng.sample(UNTOUCHED, 2)]
        rng.shuffle(sentences)
        masked = mask(rng.choice(["。", "\n", "，"]).join(sentences))
        assert marked[marked.index("<") + 1 : marked.rindex(">")] not in masked
        assert mask(masked) == masked
