"""The English phrases that name personal data. All their words are singular."""

from typing import NamedTuple

from bridge.personal.subjects import ADDRESSES, ORGANISATIONS, PEOPLE, PEOPLES_RECORDS, RELATIVES, SYSTEMS, THINGS


class Whose(NamedTuple):
    """What the words around a phrase must say about whose data it is."""

    unless: frozenset[str] = frozenset()  # It is not personal if it belongs to one of these.
    needs: frozenset[str] = frozenset()  # One of these must be named.
    closely: bool = False  # Everything has one, so no other word may stand between what it needs and the phrase.
    alone: bool = False  # The phrase must be the column's whole name.


class Sign(NamedTuple):
    kind: str
    whose: Whose
    types: str = ""  # Beside text: any of "number", "time", "flag" and "choice".


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _each(starts: str, endings: str) -> str:
    return "".join(f" {start}_{ending} " for start in starts.split() for ending in endings.split())


_OTHERS = ORGANISATIONS | SYSTEMS | THINGS
_ANYONES = Whose()
_CONTACT = Whose(unless=ORGANISATIONS | SYSTEMS)
_UNLESS_A_SYSTEMS = Whose(unless=SYSTEMS)
_UNLESS_A_THINGS = Whose(unless=THINGS)
_UNLESS_ANOTHERS = Whose(unless=_OTHERS)
_AN_ADDRESSES = Whose(unless=_OTHERS, needs=PEOPLE | PEOPLES_RECORDS | ADDRESSES)
_A_PERSONS = Whose(unless=_OTHERS, needs=PEOPLE)
_ONLY_A_PERSONS = Whose(needs=PEOPLE, closely=True)
_A_CARDS = Whose(unless=_words("gift loyalty library id"), needs=_words("card cc method"))
_A_BANKS = Whose(
    unless=ORGANISATIONS - {"bank"}, needs=_words("bank ach sepa check checking saving loan payee payroll salary")
)

_PICTURES = "photo photograph picture pic image img portrait headshot thumbnail"
_FILES = "url uri link path file file_name file_path data blob"
_NETWORKS = "twitter facebook linkedin skype instagram github telegram discord mastodon tiktok wechat jabber icq"
_TRAITS = "gender sex ethnicity ethnic religion nationality citizenship marital"

# In a phrase, _ separates words.
_PHRASES = {
    Sign("email", _CONTACT): "email e_mail email_alias" + _each("email e_mail mail", "address addr"),
    Sign("email", _ONLY_A_PERSONS): "mail email_id",
    Sign("email", Whose(alone=True)): "cc bcc sender recipient",
    Sign("phone", _CONTACT, "number"): """
        phone telephone tel mobile mob cellphone cellular fax facsimile msisdn whatsapp landline"""
    + _each("phone telephone tel", "cell pager")
    + _each("cell contact sms emergency caller", "number no num"),
    Sign("phone", _ONLY_A_PERSONS, "number"): "cell pager",
    Sign("name", _ANYONES): """
        sur_name surname forename fname mname lname patronymic name_first name_last name_middle name_given name_family
        name_on_card name_on_account contact_person emergency_contact next_of_kin attn cardholder reply_to_name"""
    + _each("card cc account", "holder")
    + _each("card cc", "owner")
    + _each("first last middle given family maiden birth christian preferred real f m l", "name nm")
    + _each(
        "ship ship_to shipping shipping_address delivery bill bill_to billing billing_address billing_detail", "name"
    ),
    Sign("name", _ANYONES, "choice"): "middle_initial",
    Sign("name", _UNLESS_ANOTHERS): "full_name",
    Sign("name", _A_PERSONS): "nickname nick_name nick",
    Sign("name", _ONLY_A_PERSONS): "name nm first last middle maiden initial alias"
    + _each("display legal official known short sort", "name"),
    # As text, these hold the name itself. `owner` and `user` more often hold a key.
    Sign("name", Whose(alone=True)): "author contact manager donor physician doctor salesperson " + " ".join(RELATIVES),
    Sign("birth_date", Whose(unless=_words("pet animal dog horse")), "number time"): """
        dob birthday birthdate bday bdate birth born born_on born_at"""
    + _each("birth", "date dt day month year datetime"),
    Sign("birth_date", _ONLY_A_PERSONS, "number"): "age",
    Sign("address", _ANYONES): "birthplace hometown" + _each("birth", "place city") + _each("place city", "of_birth"),
    Sign("address", _UNLESS_ANOTHERS): "address addr street street_name",
    Sign("address", _UNLESS_ANOTHERS, "number"): "zip zip_code postcode post_code postal postal_code po_box pincode"
    + _each("street house", "number no"),
    Sign("address", _AN_ADDRESSES): "city city_name town village district county suburb locality apartment apt suite",
    Sign("location", Whose(unless=_OTHERS, needs=PEOPLE | ADDRESSES), "number"): """
        latitude longitude lat lon lng coordinate geolocation geo_location spatial_location gps""",
    Sign("location", _ONLY_A_PERSONS): "location",
    Sign("national_id", _ANYONES, "number"): """
        ssn social_security national_id national_identity national_identification national_identifier
        national_insurance social_insurance nino passport passport_id aadhaar aadhar cpf nhs_number id_card
        identity_card government_id ssn_last_four"""
    + _each("driver driving", "license licence"),
    Sign("national_id", _A_PERSONS, "number"): "tin sin nin taxpayer_id"
    + _each("tax", "id number no identifier identification")
    + _each("license licence visa identity identification vat", "number no"),
    Sign("payment_card", Whose(unless=_A_CARDS.unless), "number"): "credit_card debit_card cvv cvc last_four first_six"
    + _each("card cc", "number no num last_digit")
    + _each("last_four", "digit"),
    Sign("payment_card", _A_CARDS, "number time"): "exp expiry expiration expire security_code"
    + _each("exp expiry expiration expire", "month year date"),
    Sign("bank_account", _CONTACT, "number"): "iban bank_account bank_acct",
    Sign("bank_account", _A_BANKS, "number"): _each("account acct", "number no num"),
    Sign("ip_address", _UNLESS_A_SYSTEMS, "number"): "ip ipv" + _each("ip ipv ip_v remote", "address addr") + "ip_v",
    Sign("device_id", _UNLESS_A_SYSTEMS): """
        imei imsi idfa idfv gaid udid advertising_id mac_address mac_addr device_fingerprint"""
    + _each("device push fcm apns", "token"),
    Sign("device_id", _A_PERSONS): "device_id",
    Sign("username", _UNLESS_A_SYSTEMS): "username user_name login_name logon_name screen_name",
    Sign("username", _ONLY_A_PERSONS): f"login login_id handle {_NETWORKS}"
    + _each(_NETWORKS, "handle id name url link profile account"),
    Sign("password", _UNLESS_A_SYSTEMS): "password passwd pwd"
    + _each("password passwd pwd pass", "hash hashed digest history"),
    Sign("password", _ONLY_A_PERSONS): "pass",
    Sign("demographic", Whose(unless=THINGS | _words(_TRAITS)), "number flag choice"): f"""
        {_TRAITS} ethnic_group ethnic_origin gender_identity sexual_orientation"""
    + _each(_TRAITS, "code cd")
    + _each("marital civil citizenship", "status"),
    Sign("demographic", _ONLY_A_PERSONS, "choice"): "race race_code caste",
    Sign("income", _UNLESS_A_THINGS, "number"): "salary wage"
    + _each("salary wage", "amount amt")
    + _each("base basic gross net monthly annual hourly", "pay"),
    Sign("income", _A_PERSONS, "number"): """
        income income_level income_amount bonus bonus_amount compensation earning pay_rate hourly_rate""",
    Sign("income", _ONLY_A_PERSONS, "number"): "pay",
    Sign("photo", _UNLESS_ANOTHERS): "avatar gravatar selfie" + _each("avatar", _FILES),
    Sign("photo", _ONLY_A_PERSONS): _PICTURES + _each(_PICTURES, _FILES),
}
SIGNS = {tuple(phrase.split("_")): sign for sign, phrases in _PHRASES.items() for phrase in phrases.split()}
KINDS = tuple(dict.fromkeys(sign.kind for sign in _PHRASES))

# These say which one, or in what form, and so may stand on either side of a phrase.
MODIFIERS = _words("""
    number num no nbr nr line text txt value val string str list raw plain full primary secondary alt alternate
    alternative additional other main home work personal private direct daytime evening old new prev previous
    current remote original normalized formatted canonical lower masked encrypted from to cc bcc of at one
    two desired expected""")
# A column with no other word holds what its table is named after, as `phones.number` does.
BARE_VALUES = _words("value number line amount")
# Before a phrase, these make it a flag, a count or a setting.
NOT_VALUES = _words("""
    is has can allow enable disable use send show hide require notify verify receive include accept opt opted force
    allowed status num number count total min max avg average""")
# They mean nothing here, but help to take apart a name such as `dateofbirth`, or to keep `membership` whole.
OTHER_WORDS = _words("""
    date day year month id flag sale sign in created updated modified bypass membership ownership partnership
    sponsorship voicemail iphone""")
