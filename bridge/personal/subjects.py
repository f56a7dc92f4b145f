"""The English words that say whose data a column holds. All are singular."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


RELATIVES = _words("spouse wife husband mother father guardian sibling kin")
PEOPLE = RELATIVES | _words("""
    person people user usr customer cust client employee emp staff member contact patient student teacher author
    owner manager mgr applicant candidate guest passenger driver subscriber recipient sender receiver buyer
    purchaser holder beneficiary lead prospect visitor player actor doctor physician nurse agent reviewer commenter
    assignee requester requestor rep representative salesperson salesman worker resident borrower donor volunteer
    participant attendee individual consumer citizen voter personnel payee admin administrator profile officer
    approver creator submitter reporter judge lawyer attorney parent child children youth speaker supervisor
    assistant advisor adviser coach consultant contributor caller shopper traveler traveller director executive
    president ceo secretary clerk cashier technician engineer instructor tutor trainer trainee professor lecturer
    pupil learner alumni patron invitee inviter organizer organiser moderator editor recruiter interviewer referee
    respondent claimant insured dependent dependant guarantor debtor signer signatory witness victim suspect
    offender inmate practitioner clinician therapist dentist surgeon pharmacist caregiver carer athlete rider renter
    landlord friend follower supporter contractor freelancer personal emergency by""")
# What people fill in or live in. The address in one is a person's, but its `name` is its own.
PEOPLES_RECORDS = _words("""
    order invoice shipment checkout booking reservation registration application enrollment enrolment signup
    donation family household party account card""")
ADDRESSES = _words("""
    address addr billing bill shipping ship delivery mailing home residence residential permanent perm
    correspondence""")

# These have an address and a telephone of their own.
ORGANISATIONS = _words("""
    company organization organisation org business corporation corporate firm employer store shop office warehouse
    supplier supp vendor shipper carrier branch department dept division site plant factory facility hospital clinic
    pharmacy laboratory lab school college university campus library church club team hotel restaurant airport
    airline station center centre venue location place building room space depot outlet headquarter hq publisher
    manufacturer merchant dealer dealership retailer reseller brand provider insurer insurance agency institution
    partner distributor sponsor conference bank charity authority court support helpdesk unit group community""")
# These have a network address or a login of their own.
SYSTEMS = _words("""
    server host node cluster gateway database db smtp imap pop ldap ftp sftp ssh proxy service system api oauth
    webhook integration connection connector datasource mailbox inbox channel printer router sensor interface subnet
    dns vpn instance container pod wallet contract memory file repo repository module setting config configuration
    template campaign""")
# Goods, animals, areas and the entries of a list of choices.
THINGS = _words("""
    product item sku job position vacancy grade plan pet animal dog horse breed category type tag folder menu lookup
    country region zone territory city geo geography zip postcode postal tax rate jurisdiction""")

# `oauth_client` and `job_profile` are not people.
NOT_PEOPLE_AFTER = {
    **dict.fromkeys(_words("client agent worker consumer driver"), SYSTEMS - {"contract", "service", "campaign"}),
    **dict.fromkeys(_words("profile parent child"), ORGANISATIONS | SYSTEMS | THINGS),
}
# An employee's `office_phone` is still the employee's.
WORKPLACES = _words("office business")
# In a table's name, these say how it was made or which part it holds, and not what its rows are.
TABLE_FILLERS = _words("""
    dim fact fct stg staging raw src tbl table v vw view history hist archive backup snapshot copy tmp data info
    information detail master record list all current latest clean cleaned demographic code address addr email phone
    number name card summary temp""")
