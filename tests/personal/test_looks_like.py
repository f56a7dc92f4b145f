import pytest

from bridge.personal import KINDS, looks_like

CASES = [
    ("email", "", "string", "email"),
    ("CustomerEMail2", "orders", "varchar(50)", "email"),
    ("emailaddress", "", None, "email"),
    ("backup_emails", "users", "array<string>", "email"),
    ("email_verified", "users", None, None),
    ("is_email", "users", None, None),
    ("email", "preferences", "boolean", None),
    ("emails", "campaigns", "Nullable(UInt32)", None),
    ("voicemail", "users", "string", None),
    ("support_email", "settings", "string", None),
    ("email", "product_reviews", "string", "email"),
    ("number", "phones", "string", "phone"),
    ("number", "orders", "string", None),
    ("line_1", "vendor_addresses", "string", None),
    ("c_phone", "customer", "char(15)", "phone"),
    ("homePhone", "", "string", "phone"),
    ("homephone", "employees", "string", "phone"),
    ("phone", "stores", "string", None),
    ("contact_phone", "stores", "string", "phone"),
    ("microphone", "", "string", None),
    ("product_name", "customers", "string", None),
    ("name", "products", "string", None),
    ("name", "dim_customers_v2", "string", "name"),
    ("name", "customer_groups", "string", None),
    ("c_name", "customer", "string", "name"),
    ("buyer.name", "orders", "string", "name"),
    ("items.name", "customers", "string", None),
    ("FIRSTNAME", "stores", "string", "name"),
    ("dob", "", "date", "birth_date"),
    ("dateofbirth", "", "timestamp with time zone", "birth_date"),
    ("last", "users", "timestamp", None),
    ("address_line_1", "", "string", "address"),
    ("billing_city", "invoices", "string", "address"),
    ("city", "weather", "string", None),
    ("address_id", "customers", "int", None),
    ("lat", "customer_addresses", "double", "location"),
    ("ssn", "", "bigint", "national_id"),
    ("credit_card_number", "", "string", "payment_card"),
    ("iban", "", "string", "bank_account"),
    ("last_login_ip", "users", "inet", "ip_address"),
    ("ip_address", "servers", "inet", None),
    ("imei", "", "string", "device_id"),
    ("user_name", "", "string", "username"),
    ("password_hash", "", "string", "password"),
    ("marital_status", "", "char(1)", "demographic"),
    ("salary", "employees", "decimal(8,2)", "income"),
    ("max_salary", "grades", "decimal(8,2)", None),
    ("photo", "employees", "bytea", "photo"),
    ("", "", None, None),
    ("名前", "顧客", "string", None),
    pytest.param("name" * 100_000 + "_x", "users", "array<" * 100_000, None, id="long"),
]


@pytest.mark.parametrize(("column", "table", "data_type", "kind"), CASES)
def test_a_column_is_judged_by_its_name_table_and_type(column, table, data_type, kind):
    assert looks_like(column, table, data_type) == kind


def test_each_kind_has_a_case():
    assert {case[-1] for case in CASES} >= set(KINDS)
