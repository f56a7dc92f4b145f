"""Which entity a job's path stands for, and how much of the path reaches Atlas."""

import uuid
from dataclasses import replace

from bridge.model.paths import data_set_path
from bridge.state.flows import record_of
from tests.lineage.lake import SECRET, unpacked_records


def test_a_word_that_is_a_partition_value_stays_out_of_atlas(lake, proxy):
    lake.add("a", "x")
    lake.add("b", "x")
    lake.add("c", location="s3://lake/c")
    photos = "s3://lake/user=zelda/photos"
    lake.flows = [
        lake.job(f"extract {photos}", ["a"], photos),
        lake.job("read", ["s3://lake/user=zelda/files", "abfss://box/user=zelda/files"], "b"),
        lake.job("scan", ["s3://lake/c/user%3Dzelda/files"], "s3://lake/scanned"),
        lake.query("UNLOAD (SELECT x FROM a) TO 's3://out/user=zelda/mail' WITH (format = 'ORC')"),
    ]

    report = lake.sync()

    sent = unpacked_records(proxy) + b"".join(request.body for request in proxy.requests)
    assert b"zelda" not in sent + repr(report.warnings).encode()
    assert lake.edges("a") == {("a", "s3://lake/user=_/photos/"), ("a", "s3://out/user=_/mail/")}
    assert lake.edges("b") == {("s3://lake/user=?/files/", "b")}
    proxy.clear()
    lake.sync()
    assert proxy.writes == []


def test_a_path_that_a_definition_spells_out_is_joined_as_it_is(lake):
    eu, us = "s3://lake/region=eu/orders", "s3://lake/region=us/orders"
    lake.add("a")
    lake.add("eu", location=eu)
    lake.add("us", flows=(lake.job("external", [us], "us"),))
    lake.flows = [lake.job(f"write {path[-9:]}", ["a"], f"{path}/part-0") for path in (eu, us)]

    lake.sync()

    assert lake.edges("a") == {("a", "eu"), ("a", f"{us}/"), (f"{us}/", "us")}


def test_a_table_that_arrives_below_a_value_left_out_is_joined_when_the_job_is_read_again(lake):
    lake.add("a")
    lake.flows = [lake.job("write", ["a"], "s3://lake/region=eu/orders")]
    lake.sync()
    lake.add("eu", location="s3://lake/region=eu/orders")

    lake.sync()

    assert lake.edges("a") == {("a", "eu")}


def test_folders_that_name_tables_stay_apart(lake):
    lake.add("a")
    lake.add("b")
    lake.flows = [
        lake.job("write", ["a"], "s3://lake/x/table=a/dt=2026-03-04"),
        lake.job("read", ["s3://lake/x/table=b"], "b"),
    ]

    lake.sync()

    assert (lake.edges("a"), lake.edges("b")) == ({("a", "s3://lake/x/table=a/")}, {("s3://lake/x/table=b/", "b")})


def test_a_table_at_the_root_of_a_bucket_holds_only_its_partitions_and_files(lake):
    lake.add("root", location="s3://lake/")
    keys = {"partition": "dt=2026-03-04/part-0", "file": "rates.csv", "other": "raw/orders"}
    for name, key in keys.items():
        lake.add(name)
        lake.flows.append(lake.job(name, [name], f"s3://lake/{key}"))

    lake.sync()

    assert [end for name in keys for _, end in lake.edges(name)] == ["root", "root", "s3://lake/raw/orders/"]


def test_a_shared_parent_folder_joins_no_two_data_sets(lake, atlas, proxy):
    one, two, three = (f"s3://lake/results/tables/{uuid.uuid4()}" for _ in range(3))
    lake.add_secret("salaries", "x")
    lake.add("by_build", location=one)
    lake.add("by_day", location="s3://lake/snap/2026-03-04/weather")
    lake.add("by_region", location="s3://lake/sales/region=eu")
    written = (two, "s3://lake/snap/2026-03-04/salaries", "s3://lake/sales/region=us", "gs://drop/x/payroll.csv")
    lake.flows = [lake.job(f"export {n}", ["salaries"], path) for n, path in enumerate(written)]
    reads = {"hidden": three, "rates": "gs://drop/x/rates.csv"}
    copies = {"same_file": written[3], "next_day": "s3://lake/snap/2026-03-05/salaries", "whole": "s3://lake/snap"}
    for name, path in (reads | copies).items():
        lake.add(name)
        lake.flows.append(lake.job(name, [path], name))

    lake.sync()

    others = ["by_build", "by_day", "by_region", *reads]
    assert [name for name in (*others, *copies) if lake.inherited(name)] == list(copies)
    assert [name for name in others if any("salaries" in edge for edge in lake.edges(name))] == []
    assert lake.gaps() == {("hidden_path", "hidden")}
    proxy.clear()
    lake.sync()
    assert proxy.writes == []


def test_a_persons_address_or_number_in_a_path_reaches_neither_atlas_nor_a_warning(lake, proxy):
    lake.add("a", "x")
    lake.add("mail", location="s3://lake/mail/zelda@example.com")
    inputs = ["s3://lake/in/zelda@example.com.csv", "hdfs://nn/in/078-05-1120", "abfss://box/078051120/scans"]
    lake.flows = [
        lake.job("read s3://lake/in/zelda@example.com.csv", inputs, "a"),
        lake.query("UNLOAD (SELECT x FROM a) TO 's3://out/078051120/zelda' WITH (format = 'ORC')"),
    ]

    report = lake.sync()

    sent = unpacked_records(proxy) + b"".join(request.body for request in proxy.requests) + repr(report).encode()
    assert [value for value in (b"zelda", b"078051120", b"078-05") if value in sent] == []
    assert lake.edges("a") == {("s3://lake/in/?/", "a"), ("a", "s3://out")}


def test_what_the_first_release_spread_through_a_shared_folder_is_lost_but_the_folders_own_stays(
    lake, atlas, monkeypatch
):
    one, two = (f"s3://lake/results/{uuid.uuid4()}" for _ in range(2))
    lake.add_secret("salaries")
    lake.add("weather", location=one)
    lake.flows = [lake.job("unload", ["salaries"], two)]
    with monkeypatch.context() as release:
        release.setattr("bridge.lineage.naming.location_outline", lambda path, _: data_set_path(path))
        lake.sync()
    folder = atlas.get("aws_s3_v2_directory", f"s3://lake/results/@{lake.namespace}")
    atlas.add_classification(folder, "LineageLater", propagate=True)
    assert lake.inherited("weather") == {SECRET, "LineageLater"}
    monkeypatch.setattr(
        "bridge.state.flow_store.record_of", lambda entity: replace(record_of(entity), is_format_1=True)
    )

    report = lake.sync()

    assert report.counts["tags_removed"] == 1
    assert (set(atlas.classifications(lake.entity("weather"))), lake.inherited("weather")) == ({"LineageLater"}, set())
