"""The one place that knows what a credential looks like. Sources allow-list first; this catches the rest.

Every pattern takes linear time: a repeat either has a bound, or consumes what it scans and never gives it back.
"""

import re
from collections.abc import Iterator

MASK = "***"
SHORTEST_REMEMBERED = 8  # A password such as "admin" would also mask ordinary words.

# A word counts inside a longer name, as in PGPASSWORD or secretkey, unless it only begins another English word.
SECRET_WORD = (
    r"(?:pass(?:word(?!less)|wd|phrase)|pwd|secret(?!ar[iy]|ion|ive)|token(?!i[sz])|credentials?"
    r"|authorization|jaas|connection[_.-]?string|(?:access|amz|goog)[_.-]?signature"
    r"|(?:access|account|api|encryption|master|private|signing|ssl|symmetric)[_.-]?key(?!word|[_.-]?(?:location|file)))"
)
SECRET_NAME = rf"{SECRET_WORD}[\w.-]{{0,40}}+"
"""The end of an option's name, from its secret word on. Like the next pattern, it is to be matched in any case."""
BEFORE_PASSWORD = r"(?:\bIDENTIFIED\s++(?:WITH\s++\w++\s++)?BY|\bPASSWORD)\s*+"
"""The SQL keywords that a password follows."""

# In prose and in paths, `token_count=5` is no secret, so only a few words may follow the secret one.
_NAME = rf"(?<!\bper ){SECRET_WORD}(?:[_.-]?(?:access|key|value|string|base|config|\d)){{0,3}}+"
_QUOTED = r"""(?:\\"[^"]*+"?|''[^']++'{0,2}|'(?:[^'\\]|\\.|'')*+'?|"(?:[^"\\]|\\.)*+"?|\{[^{}]*+\})"""
_ARGUMENT = rf"(?:{_QUOTED}|\S++)"
_NO_WORD = r"(?!(?-i:[A-Z]?[a-z]++)(?:[\s.,;]|\Z))"
_AUTH_SCHEME = r"(?:Basic|Bearer|Token|Negotiate|NTLM|ApiKey)"
# The programs that take a password after a short option, which means something else to any other program.
_SHORT_OPTIONS = {
    r"mysql\w{0,8}|mariadb": "-p",
    r"sshpass|beeline|mongo\w{0,8}|cqlsh|(?:docker|podman|az) login": "-p ?",
    r"sqlcmd|bcp": "-P ?",
    r"redis-cli": "-a ",
    r"curl": r"(?:-u ?|--user[ =])[^\s:]{0,128}+:",
}


def _patterns(*sources: str) -> tuple[re.Pattern[str], ...]:
    """Group 1 of each is kept, and the rest of its match is masked."""
    return tuple(re.compile(source, re.IGNORECASE | re.DOTALL) for source in sources)


_IN_ANY_TEXT = _patterns(
    r"(-----BEGIN [A-Z ]{0,32}PRIVATE KEY-----).*",
    r"(jdbc:oracle:\w{1,16}:[^\s/@]{1,256}+/|\bsqlplus(?: -\w{1,16}){0,4} \w{1,128}+/)\S{1,256}(?=@)",
    rf"""(authorization["']?\s{{0,8}}[:=]\s{{0,8}}["']?{_AUTH_SCHEME} ){_NO_WORD}[\w.~+/=-]++""",
    r"(\b(?-i:Bearer) )(?=[\w.~+/=-]{0,64}\d)[\w.~+/=-]{12,}+",
    r"""([?&](?:[\w-]{0,32}[_-])?(?:key|sig|signature|auth|code)=)[^\s&'"]++""",
    r"()\b(?-i:(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?:gh[opsu]_|github_pat_|glpat-|xox[abps]-|AIza)[\w-]{20,}+)",
    rf"({BEFORE_PASSWORD})(?=['\"]){_QUOTED}",
    rf"((?<![\w-])--?[\w.-]{{0,40}}?{_NAME} ++)(?!-){_ARGUMENT}",
    *(
        rf"(\b(?:{programs}) (?:[^\n]{{0,256}}? )?(?-i:{option}))(?!-){_ARGUMENT}"
        for programs, option in _SHORT_OPTIONS.items()
    ),
    # The header's scheme stays. `a.token = b.token` is a join in a view.
    rf"""({_NAME}\\?["']?\s{{0,8}}+=(?! \w++\.\w++(?![.-]))\s{{0,8}}+)(?!{_AUTH_SCHEME} )(?:{_QUOTED}|[^\s;&]++)""",
    rf"""({_NAME}\\?["']?\s{{0,8}}+:\s{{0,8}}+)(?!["']{_AUTH_SCHEME} (?:\*{{3}}|\[))(?:{_QUOTED})""",
    # After a bare colon, only a word that is not plain prose: "Reset token: expires daily" is a description.
    rf"({_NAME}:[ \t]{{0,8}}+)(?=[^\s\d]{{0,64}}+\d)\S{{6,}}+",
)
# In a connection string a value runs to the next separator, spaces and quotes included.
_IN_ONE_VALUE = _patterns(rf"((?:{SECRET_NAME}|\bsig) *+=)(?:\{{[^}}]*+\}}?|[^;&]++)")
_IN_CODE = _patterns(
    r"""(https?://(?:(?!://)[^\s'"?])*+\?)(?=[\w.%-]++=)[^\s'"]++""",
    rf"""({SECRET_NAME}=)(?!\w++\.\w|\w++\()[^\s;&'"]++""",
    r"(password\s*+=?\s*+)\d\w*+",
)
# Most text has none of these, and so is spared the patterns above. It is matched in lower case, which is far faster.
_SUSPECT = re.compile(
    r"password|passwd|passphrase|pwd|secret|token|credential|authorization|jaas|connection[_.-]?string|signature"
    r"|[a-z_.-]key|private key|identified|bearer |jdbc:|sqlplus"
    r"| -[a-z-]|\?[\w-]{1,48}=|&[\w-]{1,48}=|akia|asia|aiza|gh[opsu]_|_pat_|glpat-|xox"
)
_SECRET_WORD = re.compile(SECRET_WORD, re.IGNORECASE)

_URL_IN_TEXT = re.compile(r"://((?:(?!://)\S)*+)")
_URL_IN_VALUE = re.compile(r"://((?:(?!://).)*+)", re.DOTALL)
_URL_IN_CODE = re.compile(r"""://((?:(?!://)[^\s'"])*+)""")
_SCHEME = re.compile(r"\w*\Z")
_LONGEST_SCHEME = 16
_WEB = ("http", "https", "ws", "wss")
# Here a lone name before @ is a bucket or a container, and an @ may well stand in the path.
_STORAGE = re.compile(r"s3[an]?|gc?s|oss|hdfs|file|abfss?|wasbs?")
_USER = re.compile(r"[^/:\[\s]*+:")
_PORT = re.compile(r"""\d{1,5}(?:[/\s'",)]|\Z)""")
_TOKEN = re.compile(r"(?=\D*+\d)[\w.~%+=-]{20,}+")
_WEBHOOK = re.compile(
    r"(hooks\.(?:slack|zapier)\.com/++\w++/|api\.telegram\.org/++bot"
    r"|[^\s?]{1,256}?/(?:web)?hook(?:s|b2)?/(?=[^\s?]{0,256}?(?<![\w-])(?=[a-z_-]*+\d)[\w-]{20}))"
    r"""([^\s'"<>)]++)""",
    re.IGNORECASE,
)
_QUERY = re.compile(r"\?[\w.%-]++=.*", re.DOTALL)  # Any other ? is a wildcard.

_remembered: tuple[str, ...] = ()


def remember(secret: str) -> None:
    """Mask this value wherever it turns up from now on."""
    global _remembered
    if len(secret) >= SHORTEST_REMEMBERED and secret not in _remembered:
        _remembered = (*_remembered, secret)


def is_secret_name(name: str) -> bool:
    """Whether a parameter or option of this name is likely to hold a credential."""
    return _SECRET_WORD.search(name) is not None


def redact_patterns(text: str, mask: str = MASK) -> str:
    """Mask whatever is written like a credential in free text."""
    text = _masked_urls(text, _URL_IN_TEXT, mask)
    return _masked(text, _IN_ANY_TEXT, mask) if _SUSPECT.search(text.lower()) else text


def redact(text: str) -> str:
    """Mask the config's own secrets too. For logs and errors, where a library may have quoted one."""
    for secret in _remembered:
        text = text.replace(secret, MASK)
    return redact_patterns(text)


def redact_value(value: str, mask: str = MASK) -> str:
    """For one whole value, such as a URL or a connection string. A secret in it may hold spaces."""
    return redact_patterns(_masked(_masked_urls(value, _URL_IN_VALUE, mask), _IN_ONE_VALUE, mask), mask)


def redact_code(code: str, mask: str = MASK) -> str:
    """For SQL, which has to parse afterwards: no quote is touched, and `token = other` is a comparison."""
    return _masked(_masked_urls(code, _URL_IN_CODE, mask), _IN_CODE, mask)


def without_login(uri: str) -> str:
    """The URI without its `user:password@`."""
    scheme, separator, rest = uri.partition("://")
    end = _end_of_login(scheme.lower(), rest)
    return scheme + separator + rest[end + 1 :] if ":" in rest[: max(end, 0)] else uri


def without_credentials(uri: str) -> str:
    """A URI that can name a data set: it has no login, and no query string, where a signed address has its secret."""
    return _masked_urls(_QUERY.sub("", without_login(uri)), _URL_IN_VALUE, MASK)


def _masked(text: str, patterns: tuple[re.Pattern[str], ...], mask: str) -> str:
    for pattern in patterns:
        text = pattern.sub(lambda match: match[1] + mask, text)
    return text


def _masked_urls(text: str, urls: re.Pattern[str], mask: str) -> str:
    if "://" not in text:
        return text
    pieces, position = [], 0
    for url in urls.finditer(text):
        scheme = _SCHEME.findall(text[max(url.start() - _LONGEST_SCHEME, 0) : url.start()])[0].lower()
        for start, end in _secrets_in_url(scheme, url[1]):
            pieces += [text[position : url.start(1) + start], mask]
            position = url.start(1) + end
    return "".join(pieces) + text[position:]


def _secrets_in_url(scheme: str, rest: str) -> Iterator[tuple[int, int]]:
    """The spans of the secrets in `rest`, which is what follows `://`."""
    end = _end_of_login(scheme, rest)
    user, colon, _ = rest[: max(end, 0)].partition(":")
    if not _STORAGE.fullmatch(scheme) and (_TOKEN.fullmatch(user) or (user and not colon and scheme in _WEB)):
        yield 0, end
    elif colon:
        yield len(user) + 1, end
    if scheme in _WEB and (webhook := _WEBHOOK.match(rest, end + 1)):
        yield webhook.span(2)


def _end_of_login(scheme: str, rest: str) -> int:
    """The position of the @ that ends the login, or -1. A password may hold both slashes and @."""
    user = _USER.match(rest)
    # A bucket has no port, and an AWS secret key may start with digits and a slash.
    has_password = user and (scheme.startswith("s3") or not _PORT.match(rest, user.end()))
    first = rest.find("@", user.end()) if user and has_password else -1
    if first >= 0 and not _STORAGE.fullmatch(scheme):
        return rest.rfind("@")
    start = max(first, 0)
    authority = re.split(r"[/?#\s]", rest[start:], maxsplit=1)[0]
    return rest.rfind("@", start, start + len(authority))
