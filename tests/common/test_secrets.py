import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.atlas.limits import storable
from bridge.common.secrets import is_secret_name, redact, redact_patterns, without_credentials
from bridge.model import Reference
from bridge.sources.shared.dataset_names import reference
from bridge.sql.masking import mask_credentials

TOKEN = "0a1b2c3d4e5f6a7b8c9d0e1f"
# Each text has its secret at {}.
TEMPLATES = [
    "postgres://app:{}@db/shop",
    "redis://:{}@cache:6379/0",
    "smtp://ann@example.com:{}@mail",
    "s3://key:{}@lake/email=ann@example.com/x",
    "git clone https://{}@github.com/shop/etl.git",
    "nats://{}@queue:4222",
    "https://hooks.slack.com/services/{}",
    "POST https://discord.com/api/webhooks/{} failed",
    "https://shop.webhook.office.com/webhookb2/{}",
    "https://api.telegram.org/bot{}",
    "https://x/y?X-Amz-Signature={}",
    "names 'https://api.example.com/v1/export?page=2&key={}'.",
    "https://app.example.com/run?code={}&page=2",
    "jdbc:sqlserver://db;user=app;Password={};encrypt=true",
    "jdbc:oracle:thin:app/{}@db:1521",
    "--conf spark.hadoop.fs.s3a.secret.key={}",
    "encryption_key={}",
    "ConnectionString={}",
    "apiKey2 = {}",
    "PGPASSWORD={} psql -p 5432",
    "password: {}",
    "Authorization: Bearer {}",
    "Authorization: Basic {}",
    "curl -H 'authorization: token {}' x",
    "Authorization=Basic {}",
    "sqoop import --password {} --table orders",
    "load.py --db-password {} --verbose",
    "mysql -h db -P 3306 -u app -p{} shop",
    "sshpass -p {} ssh db",
    "beeline -n app -p {} -f load.sql",
    "sqlcmd -S db -P {}",
    "redis-cli -a {} ping",
    "curl -s -u app:{} x",
    "sqlplus -s app/{}@db",
]
words = st.lists(st.sampled_from(["load", "orders", "(v2)", "café", "ann@example.com"]), max_size=3).map(" ".join)
punctuation = st.text("/@:?#=&%+'\"!$", max_size=6).filter(lambda text: "://" not in text)
pieces = ["://", "https", "a", "1", "password", "token", "mysql ", "-p", "key", "hooks/", *":/@=?&'\"\\ {}-;"]
awkward = st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_credential_is_masked_and_the_rest_stays(template):
    assert redact_patterns(template.format(TOKEN)) == template.format("***")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("postgres://app:hun/ter@db/shop", "postgres://app:***@db/shop"),
        ("postgres://app:p@hun/ter@db/shop", "postgres://app:***@db/shop"),
        (f"https://{TOKEN}:x-oauth-basic@github.com", "https://***@github.com"),
        ("https://hooks.slack.com/services/T0/B0/hush", "https://hooks.slack.com/services/***"),
        ("Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic ***"),
        ('{"Authorization": "Basic dXNlcjpwYXNz"}', '{"Authorization": "Basic ***"}'),
        ("CREATE USER app IDENTIFIED BY 'it''s hush' HOST ANY", "CREATE USER app IDENTIFIED BY *** HOST ANY"),
        ("ALTER ROLE app PASSWORD 'hush'", "ALTER ROLE app PASSWORD ***"),
        ('{"api_key": "a \\" hush", "a": 1}', '{"api_key": ***, "a": 1}'),
        ('{\\"password\\": \\"hush\\"}', '{\\"password\\": ***}'),
        ("mysql -p'a hush' shop", "mysql -p*** shop"),
        ("password: hunter2", "password: ***"),
        ("password='cut off in the mid", "password=***"),
        ("by AKIAIOSFODNN7EXAMPLE", "by ***"),
        ("-----BEGIN RSA PRIVATE KEY-----\nhush", "-----BEGIN RSA PRIVATE KEY-----***"),
    ],
)
def test_an_awkwardly_written_credential_is_masked(text, masked):
    assert redact_patterns(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "secretary=vacant",
        "Price per token: USD/1000",
        "Reset token: expires daily",
        "token_count=5",
        "Authorization: Basic users only",
        "Write to data@example.com",
        "JOIN b ON a.token = b.token",
        "http://host:8080/a@b",
        "http://[::1]:8080/a@b",
        "https://wiki.example.com/page?id=42",
        "https://docs.example.com/webhooks/about-webhooks-for-repositories",
        "ssh://git@example.com/etl",
        "abfss://raw@shop.dfs.core.windows.net/orders",
        "s3://a-bucket-with-a-long-name-2026@primary",
        f"s3://lake/webhooks/{TOKEN}/",
        "psql -p 5432",
        "mysql -P3306 -p shop",
        "load.py --password-file /run/login --password --verbose",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact_patterns(text) == text


@pytest.mark.parametrize(
    ("name", "is_secret"),
    [
        *((name, True) for name in ("encryption_key", "PGPASSWORD", "clientSecret", "secretkey", "sasl.jaas.config")),
        *((name, False) for name in ("secretary", "SECRETARIAT", "tokenizer", "partition_key", "ssl.key.location")),
    ],
)
def test_names_of_secrets(name, is_secret):
    assert is_secret_name(name) is is_secret


@pytest.mark.parametrize(
    ("uri", "plain"),
    [
        ("s3://key:hu/sh@lake/raw?X-Amz-Signature=hush", "s3://lake/raw"),
        ("s3a://key:12/hush@lake/raw", "s3a://lake/raw"),
        ("s3://key:hush@lake/email=ann@example.com", "s3://lake/email=ann@example.com"),
        ("postgres://app:h@u sh@db/shop", "postgres://db/shop"),
        ("hdfs://node:8020/home/ann@corp/part-?", "hdfs://node:8020/home/ann@corp/part-?"),
        ("https://hooks.slack.com/services/T0/B0/hush", "https://hooks.slack.com/services/***"),
    ],
)
def test_a_uri_without_its_credentials(uri, plain):
    assert without_credentials(uri) == plain


@pytest.mark.parametrize(
    ("host", "name", "shown"),
    [("api.example.com", "v1?key=hu.sh", "v1?key=***"), ("hooks.slack.com", "services/T0/hush", "services/***")],
)
def test_a_reference_that_a_warning_may_name_holds_no_key(host, name, shown):
    assert reference(f"https://{host}", name) == Reference("https", host, (shown,))


@given(words, st.from_regex(r"\A[0-9][A-Za-z0-9_-]{20,40}[G-Z]\Z"), words)
def test_no_token_gets_through_in_any_surroundings(before, secret, after):
    for template in TEMPLATES:
        text = f"{before} {template.format(secret)} {after}"
        in_sql = "SELECT '{}'".format(text.replace("'", "''"))
        for masked in (redact(text), mask_credentials(in_sql), mask_credentials(f"SELECT 1 -- {text}")):
            assert secret not in masked


@given(punctuation, punctuation)
def test_no_part_of_a_password_in_a_url_gets_through(first, second):
    url = f"postgres://app:x{first}y{second}z@db/shop"

    assert (redact_patterns(url), without_credentials(url)) == ("postgres://app:***@db/shop", "postgres://db/shop")


@pytest.mark.parametrize("template", TEMPLATES)
def test_masked_text_is_not_masked_again(template):
    assert redact_patterns(template.format("***")) == template.format("***")


@given(awkward)
def test_masking_sql_leaves_the_code_around_a_string_alone(text):
    string = text.replace("\\", "\\\\").replace("'", "''")

    assert mask_credentials(f"SELECT a FROM t WHERE b = 'x {string} x' AND c").endswith("' AND c")


@pytest.mark.parametrize(
    "unit",
    [
        *("://", "://a:", "a:", "@", "a", "1", " ", "'", "\\", "{", "?a", "&a_", "/*", "--", " -"),
        *("/hooks/", "/hooks/a", "http://a?"),
        *("password", "password=", "password={", "password='", 'token:\\"', "token:", "token ", "identified ", "s3("),
        *("mysql ", "curl -u", "jdbc:oracle:a:a/", "Bearer ", "-----BEGIN ", "token /**/", "token --"),
    ],
)
def test_hostile_text_takes_linear_time(unit):
    def seconds(length):
        body = unit * (length // len(unit))
        started = time.process_time()
        for text in (f"password {body}", f"https://{body}"):
            redact_patterns(text), without_credentials(text), mask_credentials(text), mask_credentials(f"'{text}'")
        return time.process_time() - started

    # Eight times the text would take 64 times as long in quadratic time.
    assert seconds(32_000) < 24 * seconds(4_000) + 0.05


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("gs://b/in/ann@example.com/*.csv", "gs://b/in/?"),
        ("/warehouse/user=ann%40example.com/mail", "/warehouse/user=?"),
        (
            "S3('https://s3.amazonaws.com/b/it\\'s/078 05 1120/*', 'CSV')",
            "S3('https://s3.amazonaws.com/b/it\\'s/?', 'CSV')",
        ),
        ("SELECT a FROM csv.`s3://b/078-05-1120.csv` t", "SELECT a FROM csv.`s3://b/?` t"),
        ("From s3://b/ann@example.com/x, every day", "From s3://b/? every day"),
        ("s3://b/raw is sales/ann@example.com's", None),
        ("abfss://raw@lake.dfs.core.windows.net/orders/", None),
        ("See 'sftp://etl@files.example.com/in' or ask ann@example.com", None),
    ],
)
def test_a_path_in_any_attribute_ends_before_a_person(text, stored):
    assert storable({"key": [text]}) == {"key": [stored or text]}
    assert storable(stored) == stored
