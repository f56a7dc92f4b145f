"""Telling a name that a developer chose from one that is data, by its spelling alone."""

import re

from bridge.model.paths import is_personal

LONGEST_NAME = 48

_NAME = re.compile(r"[_$]{0,2}[^\W\d_]\w*(?:-\w+){0,3}")
_DIGITS = re.compile(r"\d+")
_TECHNICAL = re.compile(r"sha(?:256|512)|base64|int(?:32|64)|iso\d{3,4}|e164|x509", re.IGNORECASE)
_NUMBERED = re.compile(r"(?:u|uid|id|user|usr|cust|customer|acct|account|member|tenant|order)[-_]?\d+", re.IGNORECASE)
_HEXADECIMAL = re.compile(r"[0-9a-f]{8,}|(?=.*\d)[0-9a-f]{4,}", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_STRING = re.compile(r"(?<!\w)'(?:[^'\\]|\\.|'')*+'")
_LONG_NUMBER = re.compile(r"(?<![\w.])\d{5,}(?:\.\d+)?(?!\w)")
_OPERATOR = re.compile(r"[(=<>]")
_PLAIN = re.compile(r"[_$]{0,2}[A-Za-z]+(?:[-_][A-Za-z]+)*(?:_?\d)?")

# Words that developers name keys and fields with. Given names, such as bill, mark and max, are left out on purpose.
_WORDS = """
    access account action active added address after age agent alert allergies amount apartment api app application
    approved area article asset at attempt attribute audit auth author available avatar balance bank basket batch before
    billing birth birthdate birthday blacklist body booking brand browser bucket building buyer by cache campaign
    cancelled caption card carrier cart catalog categories category change channel chat checkout city class click client
    closed code color comment company completed condition config consent contact content context continent conversation
    coordinate cost count counter countries country coupon created createdat credit currency current customer daily data
    date default degree deleted delivery department deposit depth description destination detail dev device diagnoses
    diagnosis dimension discount display district dob document domain due duration education email employee employer
    enabled end entries entry error ethnicity event expires expiry external family fax feature fee feed field file
    filename filter first firstname flag floor follower following format from full fullname gender genre geo given grade
    gross group has hash header height history home host hostname hour hourly iban id image income index industry info
    internal inventory invoice ip is isbn item job key kind label language last lastname lat latitude leaderboard length
    level license like limit line link list lng locale location lock log login lon longitude manager manufacturer
    material maximum media medication member message meta metadata method metric middle minimum mobile mode model
    modified month monthly name nationality net new next nickname note notification number occupation of offset old on
    option order org organization origin otp owner page paid parent passport password path patient payload payment
    pending percent permission phone photo plan platform position post postal postcode preference prefix previous price
    primary priority prod product production profile project properties property provider province published qty
    quantity query queue quota rank rate ratelimit rating reason recent recipient ref reference refresh refund region
    religion report request reset resource response result retries review role room salary salt schedule schema scope
    score search secret seen seller sender sent service session setting shipment shipping shop signature size sku slug
    source ssn staging start stat state status stock store stream street subject subscription subtotal suffix summary
    supplier surname tag target task tax team temperature tenant test text theme thread ticket time timestamp timezone
    title to token topic total town tracking transaction ttl type uid unit updated updatedat uri url user userid
    username uuid v valid value variant vat vendor verified version view visit volume wallet warehouse website week
    weekly weight width wishlist work worker x y year z zip zipcode zone
"""
_COMMON = frozenset(word + ending for word in _WORDS.split() for ending in ("", "s")) | {"addresses", "statuses"}
# No list of people and places is whole. This one need only catch one key of a group to give the others away.
_PEOPLE_AND_PLACES = """
    aaron adam ahmed alex alexander ali alice amanda amit amsterdam amy ana andrea andrew angeles ann anna anne anthony
    atlanta austin australia bangalore bangkok barbara barcelona beijing ben berlin bob bogota boston brazil brian
    brussels cairo california canada carlos carol charles charlie chen chicago china chris christopher copenhagen dallas
    dan daniel dave david delhi denver dubai dublin elena elizabeth emily emma eric erin eve fatima france francesco
    francisco frank george germany giulia hamburg hannah hans heidi helen houston india istanbul italy ivan jack jakarta
    james jane japan jason jean jennifer jessica jim joao joe john jose joseph juan julia karen kate kevin kim lagos
    laura lee liam linda lisa lisbon london luca lucas luis lyon madrid manchester maria marie mary matt matthew
    melbourne mexico miami michael michelle mike milan mohamed mohammed moscow muhammad mumbai munich nairobi noah nyc
    olga oliver olivia omar osaka oslo paris paul paulo pedro peter pierre prague priya rahul raj richard robert rome
    ryan sara sarah seattle seoul shanghai singapore smith sofia sophie spain steve steven stockholm susan sydney texas
    thomas tim tokyo tom toronto usa vancouver vienna warsaw wei william york yuki zurich
"""
_PROPER_NAMES = frozenset(_PEOPLE_AND_PLACES.split())


def words(name: str) -> list[str]:
    """The words of a name in camel or snake case."""
    return [word.lower() for word in _WORD.findall(name)]


def is_common(name: str) -> bool:
    """Whether the name is made only of common words for keys and fields, as `shippingAddress` is."""
    return bool(_PLAIN.fullmatch(name)) and _COMMON.issuperset(words(name)) and not looks_like_data(name)


def is_compound(name: str) -> bool:
    """Whether the name qualifies a common word, as `vesselId` does."""
    pieces = words(name)
    return len(pieces) > 1 and pieces[-1] in _COMMON


def is_proper_name(name: str) -> bool:
    """Whether the name holds a frequent given name or a large place, as `john_smith` and `NewYork` do."""
    return not _PROPER_NAMES.isdisjoint(words(name))


def looks_like_data(name: str) -> bool:
    """True for ids, dates, addresses, tokens and free text. A user name passes, which `is_common` does not let it."""
    if len(name) > LONGEST_NAME or not _NAME.fullmatch(name):
        return True
    if _NUMBERED.fullmatch(name) or _HEXADECIMAL.fullmatch(name):
        return True
    numbers = _DIGITS.findall(_TECHNICAL.sub("", name))
    if len(numbers) > 1 or any(len(number) > 2 for number in numbers):
        return True
    pieces = words(name)
    return len(pieces) >= 5 and sum(map(len, pieces)) < 2.7 * len(pieces)  # Random letters change case often.


def view_column_name(name: str, position: int) -> str:
    """A view's column without an alias is named after its expression, values and all. Positions keep them apart."""
    masked = "?" if is_personal(name) and not _STRING.search(name) else _STRING.sub("?", name)
    masked = _LONG_NUMBER.sub("?", masked) if _OPERATOR.search(masked) else masked
    return name if masked == name else f"{masked} ({position})"
