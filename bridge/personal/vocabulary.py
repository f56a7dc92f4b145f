"""The English words by which personal data is recognised. All are singular."""

from enum import Enum, auto
from typing import NamedTuple


class Whose(Enum):
    """What the words around a phrase must say about whose data it is."""

    ANYONES = auto()  # Only people have one.
    UNLESS_A_THINGS = auto()  # It is a person's unless they name an organisation or a thing.
    AN_ADDRESSES = auto()  # They must name a person or an address.
    A_PERSONS = auto()  # They must name a person.
    ONLY_A_PERSONS = auto()  # Everything has one, so no unknown word may stand between the person and the phrase.


class Sign(NamedTuple):
    kind: str
    whose: Whose
    types: str  # Beside text: "number", "time", both or neither.


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# In a phrase, _ separates words.
_PHRASES = {
    Sign("email", Whose.UNLESS_A_THINGS, ""): "email e_mail email_address email_addr e_mail_address mail_address",
    Sign("email", Whose.ONLY_A_PERSONS, ""): "mail email_id",
    Sign("phone", Whose.UNLESS_A_THINGS, "number"): """
        phone telephone tel mobile cellphone fax msisdn whatsapp landline cell_number contact_number contact_no""",
    Sign("phone", Whose.ONLY_A_PERSONS, "number"): "cell pager",
    Sign("name", Whose.ANYONES, ""): """
        first_name last_name middle_name given_name family_name maiden_name sur_name surname forename fname lname
        f_name l_name first_nm last_nm middle_initial name_first name_last name_middle name_given name_family
        name_on_card cardholder ship_name ship_to_name shipping_name bill_to_name billing_name""",
    Sign("name", Whose.UNLESS_A_THINGS, ""): "full_name nickname nick_name",
    Sign("name", Whose.ONLY_A_PERSONS, ""): """
        name nm display_name legal_name real_name preferred_name first last middle maiden initial""",
    Sign("birth_date", Whose.ANYONES, "number time"): """
        dob birthday birthdate birth birth_date birth_dt birth_day birth_month birth_year birth_datetime born born_on
        born_at""",
    Sign("birth_date", Whose.ONLY_A_PERSONS, "number"): "age",
    Sign("address", Whose.UNLESS_A_THINGS, ""): "address addr street street_name birthplace birth_place place_of_birth",
    Sign("address", Whose.UNLESS_A_THINGS, "number"): """
        zip zip_code postcode post_code postal postal_code street_number house_number house_no po_box""",
    Sign("address", Whose.AN_ADDRESSES, ""): "city city_name town district county suburb locality apartment suite",
    Sign(
        "location", Whose.AN_ADDRESSES, "number"
    ): "latitude longitude lat lon lng coordinate geolocation geo_location spatial_location gps",
    Sign("national_id", Whose.ANYONES, "number"): """
        ssn social_security national_id national_identity national_identification national_identifier
        national_insurance nino passport passport_id driver_license driver_licence driving_license driving_licence
        aadhaar cpf nhs_number id_card identity_card""",
    Sign("national_id", Whose.A_PERSONS, "number"): "tax_id tax_number tin sin",
    Sign("payment_card", Whose.ANYONES, "number"): """
        credit_card debit_card card_number card_no card_num cc_number cc_num cvv cvc card_last_digit card_last_four""",
    Sign("bank_account", Whose.UNLESS_A_THINGS, "number"): "iban bank_account bank_acct",
    Sign("ip_address", Whose.UNLESS_A_THINGS, ""): "ip ip_address ip_addr ipv ip_v remote_addr remote_address",
    Sign("device_id", Whose.UNLESS_A_THINGS, ""): "imei imsi idfa advertising_id mac_address mac_addr",
    Sign("username", Whose.UNLESS_A_THINGS, ""): "username user_name login_name screen_name",
    Sign("username", Whose.ONLY_A_PERSONS, ""): "login login_id handle twitter facebook linkedin skype instagram",
    Sign("password", Whose.UNLESS_A_THINGS, ""): "password passwd pwd password_hash password_digest",
    Sign("demographic", Whose.UNLESS_A_THINGS, ""): """
        gender sex ethnicity ethnic_group religion nationality citizenship marital marital_status sexual_orientation""",
    Sign("demographic", Whose.ONLY_A_PERSONS, ""): "race",
    Sign("income", Whose.UNLESS_A_THINGS, "number"): "salary wage",
    Sign("income", Whose.A_PERSONS, "number"): "income income_level bonus pay_rate hourly_rate",
    Sign("photo", Whose.ONLY_A_PERSONS, ""): "photo photo_path photo_url picture picture_url avatar avatar_url",
}
SIGNS = {tuple(phrase.split("_")): sign for sign, phrases in _PHRASES.items() for phrase in phrases.split()}
KINDS = tuple(dict.fromkeys(sign.kind for sign in _PHRASES))

PEOPLE = _words("""
    person people user customer cust client employee emp staff member contact patient student teacher author owner
    manager applicant candidate guest passenger driver subscriber recipient sender buyer holder beneficiary spouse
    mother father guardian lead visitor player actor doctor physician nurse agent reviewer commenter assignee
    requester rep salesperson worker resident borrower donor volunteer participant attendee individual consumer
    citizen voter personnel payee admin profile officer kin approver creator submitter reporter judge lawyer
    attorney child youth speaker supervisor assistant advisor coach consultant contributor caller shopper traveler""")
THINGS = _words("""
    company organization organisation org business store shop office warehouse supplier vendor shipper carrier
    branch department dept site plant factory facility hospital clinic school hotel restaurant airport station
    center centre venue location publisher manufacturer merchant brand product item job server host node cluster
    gateway database db smtp imap proxy support service contract wallet memory web file repo repository
    provider payer insurer agency institution partner distributor event conference""")
ADDRESSES = _words("address addr billing bill shipping ship delivery mailing home residence residential login")
# These say which one, or in what form, and so may stand on either side of a phrase.
MODIFIERS = _words("""
    number num no nbr line text txt value val string str list raw plain full primary secondary alt alternate
    alternative other main home work personal private old new previous current original normalized formatted
    encrypted from to cc bcc of at""")
# A column with no other word holds what its table is named after, as `phones.number` does.
BARE_VALUES = _words("value number line")
# Before a phrase, these make it a flag, a count or a setting.
NOT_VALUES = _words("""
    is has can allow enable disable use send show hide require notify verify num count total min max avg average""")
# In a table's name, these say how it was made and not what its rows are.
TABLE_FILLERS = _words("""
    dim fact fct stg staging raw src tbl table v vw view history hist archive backup snapshot copy tmp data info
    detail master record list all current latest clean cleaned demographic""")
# They mean nothing here, but help to take apart a name such as `dateofbirth`.
OTHER_WORDS = _words("date day year month id code type status flag sale order emergency account sign in")
