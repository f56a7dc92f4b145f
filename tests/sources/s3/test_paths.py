import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.model import Reference
from bridge.model.paths import data_set_path, job_outline, name_without_values, written_paths

UUID = "49a9526a-3008-5f81-8447-f412a63d48b2"


@pytest.mark.parametrize(
    "below",
    [
        "dt=2026-03-04/part 0.parquet",
        "dt%3D2026-03-04",
        "customer=someone%40example.com/invoices/march.pdf",
        "account=4711/invoices",
        "account=c4711/invoices",
        "country=de/city=köln/people.csv",
        "country=__HIVE_DEFAULT_PARTITION__",
        "year=2026/month=3/day=4/late/a.json",
        "2026/03/04/10/stream-1.gz",
        "2026",
        "2026-03",
        "20260304T101500Z/items",
        "1772619330/items",
        "orders_2026-03-04.csv",
        f"part-00000-{UUID}-c000.snappy.parquet",
        "part-r-00001",
        "run-1772619330-part-r-00000",
        "000000_0",
        "20260304_101500_00012_ab3de_bucket-00001",
        "0001_part_00.parquet",
        "000000000003.avro",
        "_SUCCESS",
        "_delta_log/00000000000000000001.json",
        ".hoodie/hoodie.properties",
        "delta_0000001_0000001_0000/bucket_00000",
        f"metadata/00001-{UUID}.metadata.json",
        UUID,
        f"{UUID}/data/a.parquet",
        "*",
        "*/items/*.csv",
        "orders-{a,b}",
    ],
)
def test_rolls_up_to_the_data_set(below):
    assert data_set_path(f"raw/orders/{below}".split("/")) == ("raw", "orders")


@pytest.mark.parametrize(
    "path",
    [
        "raw/rates.csv",
        "env=prod/orders",
        "raw/table=orders_2024",
        "raw/db=shop/topic=orders.v1",
        "archive/2024/budget",
        "raw/orders_20240101",
        "raw/partners",
        "raw/part_numbers",
        "raw/v2",
        "raw/metadata",
        "logs/111122223333",
        "warehouse/sales.db/_staging",
    ],
)
def test_a_lasting_name_stays(path):
    assert data_set_path(path.split("/")) == tuple(path.split("/"))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["raw", "a=b", "table=t", "2026", "03", "x.csv", UUID, "metadata", "part-0", "*"]) | st.text()
    )
)
def test_the_result_is_a_prefix_that_rolls_up_no_further(segments):
    rolled = data_set_path(segments)
    assert rolled == tuple(segments[: len(rolled)])
    assert data_set_path(rolled) == rolled


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["raw", "table=t", "x.csv", "user=hush", "user%3Dhush", "user%3Dhush=a", "table=hush@x"]))
)
def test_no_partition_value_is_left_and_what_is_left_lasts(segments):
    stored = job_outline(segments)
    assert "hush" not in "/".join(stored)
    assert job_outline(stored) == stored


def as_stored(text):
    return job_outline(Reference.from_uri(f"s3://lake/{text}").path)


def is_joined(written, read):
    return as_stored(read) in written_paths(as_stored(written))


@pytest.mark.parametrize(
    ("path", "stored"),
    [
        ("orders/dt=2026-03-04/country=de/part-0.parquet", "orders"),
        ("orders/year=2026/month=3/day=4/*.csv", "orders"),
        (f"orders/metadata/00001-{UUID}.metadata.json", "orders"),
        ("snap/2026/03/04/salaries/part-*", "snap/*/salaries"),
        ("snap/dt=2026-03-04/rates.csv", "snap/*/rates.csv"),
        ("drop/payroll_2026-03-04T10:15:00.csv", "drop/payroll*.csv"),
        (f"results/tables/{UUID}/data", "results/tables/?"),
        ("exports/user=admin/files", "exports/user=?/files"),
        ("exports/account=4711/john-smith", "exports/account=?"),
        ("inbox/2026-03-04/a81f3c9.json", "inbox/*/?"),
        ("AWSLogs/111122223333/CloudTrail", "AWSLogs/111122223333/CloudTrail"),
        ("raw/orders_20240101", "raw/orders_20240101"),
        ("assets/logo@2x.png", "assets/logo@2x.png"),
    ],
)
def test_an_outline_keeps_what_tells_data_sets_apart(path, stored):
    assert "/".join(as_stored(path)) == stored


@pytest.mark.parametrize(
    "person",
    [
        *("ann@example.com", "ann%40example.com.csv", "invoice_ann.lee@mail.example.org.pdf", "078-05-1120"),
        *("078051120.pdf", "w2_078_05_1120.pdf", "529.982.247-25", "QQ123456C", "RSSMRA85T10A562S", "ABCDE1234F"),
        *("12345678Z", "234567890123", "+1-415-555-0100"),
    ],
)
def test_a_persons_address_or_number_is_left_off_with_all_below_it(person):
    assert as_stored(f"people/{person}/scans") == ("people", "?")
    assert name_without_values(f"copy s3://lake/people/{person}/scans now") == "copy s3://lake/people/? now"


@pytest.mark.parametrize(
    ("written", "read", "expected"),
    [
        ("snap/2026-03-04/salaries", "snap/2026-03-04/weather", False),
        ("drop/payroll_20260304.csv", "drop/rates_20260304.csv", False),
        ("drop/payroll-*.csv", "drop/rates-*.csv", False),
        ("drop/dt=2026-03-04/payroll.csv", "drop/dt=2026-03-04/rates.csv", False),
        (f"results/{UUID}", f"results/{UUID[::-1].replace('-', '')}", False),
        ("x/dept=hr/export", "x/dept=weather/export", False),
        ("x/ann@example.com", "x/bob@example.com", False),
        ("snap/2026-03-04/salaries", "snap/2026-03-03/salaries", True),
        ("snap/2026-03-04/salaries", "snap/*/salaries", True),
        ("snap/2026-03-04/salaries", "snap/2026-03-04", True),
        ("drop/payroll_20260304.csv", "drop/payroll*.csv", True),
        ("drop/payroll_20260304.csv", "drop/*.csv", True),
        (f"orders/{UUID}/data", "orders", True),
        ("x/table=orders/data.csv", "x/table=orders", True),
        ("orders", "orders/country=de", True),
    ],
)
def test_only_the_same_data_joins_a_writer_to_a_reader(written, read, expected):
    assert is_joined(written, read) is expected


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(
        st.sampled_from(
            [
                *("raw", "table=t", "x.csv", "x_20260304.csv", "user=hush", "n=4711", "dt=2026-03-04", "2026", "03"),
                *(UUID, "part-0", "*", "hush@example.com", "987654321", "_delta_log"),
            ]
        ),
        max_size=5,
    )
)
def test_a_stored_outline_holds_no_value_and_is_its_own_outline(segments):
    stored = as_stored("/".join(segments))

    assert not re.search(f"hush|4711|987654321|{UUID}|03-04", "/".join(stored))
    assert job_outline(stored) == stored
