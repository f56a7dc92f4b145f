"""From an LF-tag to a masked query: the command line, a real Atlas, the model of tagsync, and a real Trino."""

import uuid

import pytest
from trino.exceptions import TrinoUserError

from bridge.sandbox.environment import REGION
from tests.masking.ranger_trino import QUOTING_USER
from tests.support.cli import Cli

CLEAR, MASKED = "Ada@example.com", "Xxx@xxxxxxx.xxx"
VALUE = f"varchar '{CLEAR}'"
PII = {"sensitivity": "pii"}


@pytest.fixture
def database(aws, trino):
    """The name of a new Glue database, with its data in S3."""
    name = f"crm_{uuid.uuid4().hex[:8]}"
    aws.on("glue:*ColumnStatistics*", lambda call: {})  # Trino clears them at each write, and the mock has none.
    aws.client("s3").create_bucket(Bucket="lake", CreateBucketConfiguration={"LocationConstraint": REGION})
    trino.run(f"CREATE SCHEMA {name} WITH (location = 's3://lake/{name}')")
    return name


@pytest.fixture
def sync(atlas_settings, namespace, database, tagsync, tmp_path):
    cli = Cli(tmp_path)

    def sync(catalog="hive", **settings):
        source = {"type": "glue", "namespace": namespace, "include": [database]}
        rule = {"from": "lf-tag", "key": "sensitivity", "value": "pii", "classification": "PII"}
        cli.configure(
            {
                "atlas": atlas_settings,
                "sources": {"lake": {**source, "trino": {"catalog": catalog, "instance": namespace}}},
                "tags": {"define": {"PII": {"description": "Personal data"}}, "rules": [rule]},
                **settings,
            }
        )
        cli("sync")
        tagsync.assert_in_step()

    return sync


def test_a_tag_masks_through_a_rebuild_and_a_partition_key_move_until_it_is_removed(aws, trino, database, sync):
    def build(properties="format = 'ORC'"):
        trino.run(f"DROP TABLE IF EXISTS {database}.people")
        trino.run(f"CREATE TABLE {database}.people WITH ({properties}) AS SELECT {VALUE} sender, {VALUE} email")

    def row_after_sync(**settings):
        sync(**settings)
        (row,) = trino.run(f"SELECT sender, email FROM {database}.people")
        return row

    build()
    assert row_after_sync() == [CLEAR, CLEAR]
    aws.lf_tag(PII, database, "people", "email")
    assert row_after_sync() == [CLEAR, MASKED]

    for properties in ["format = 'PARQUET'", "partitioned_by = ARRAY['email']"]:
        build(properties)  # Dropping a table drops its LF-tags, and jobs set them again only later.
        assert row_after_sync() == [CLEAR, MASKED], properties
        aws.lf_tag(PII, database, "people", "email")
        assert row_after_sync() == [CLEAR, MASKED], properties

    aws.lf_untag(PII, database, "people", "email")
    # A rebuilt table loses no tag until `deletes.after` has passed.
    assert row_after_sync(deletes={"after": "0s"}) == [CLEAR, CLEAR]


def test_an_inherited_tag_masks_only_through_the_twin_of_the_column(aws, atlas, trino, namespace, database, sync):
    trino.run(f"CREATE TABLE {database}.people AS SELECT {VALUE} email")
    aws.lf_tag(PII, database)
    sync()
    assert trino.run(f"SELECT email FROM {database}.people") == [[MASKED]]

    # The twins of the table and the schema keep the tag, which is not enough for this plug-in's Ranger.
    atlas.delete(atlas.get("trino_column", f"hive.{database}.people.email@{namespace}"))
    assert "PII" in atlas.classifications(atlas.get("trino_table", f"hive.{database}.people@{namespace}"))
    assert trino.run(f"SELECT email FROM {database}.people") == [[CLEAR]]


def test_a_renamed_iceberg_column_stays_masked(aws, atlas, trino, namespace, database, sync):
    table = f"iceberg.{database}.people"

    def row_after_sync(**settings):
        _record_field_ids(aws, database, "people")
        sync("iceberg", **settings)
        (row,) = trino.run(f"SELECT * FROM {table}")
        return row

    trino.run(f"CREATE TABLE {table} AS SELECT {VALUE} sender, {VALUE} email, {VALUE} backup")
    aws.lf_tag(PII, database, "people", "email")
    assert row_after_sync() == [CLEAR, MASKED, CLEAR]
    # Nothing at the source repeats a person's classification, so it survives only if the rename is followed.
    atlas.add_classification(atlas.get("hive_column", f"{database}.people.backup@{namespace}"), "PII")
    assert row_after_sync() == [CLEAR, MASKED, MASKED]

    trino.run(f"ALTER TABLE {table} RENAME COLUMN email TO contact")
    trino.run(f"ALTER TABLE {table} RENAME COLUMN backup TO second_contact")
    aws.lf_tag(PII, database, "people", "contact")  # The mock keeps LF-tags by a column's name.
    assert row_after_sync() == [CLEAR, MASKED, MASKED]

    aws.lf_untag(PII, database, "people", "contact")
    # A renamed column loses no tag until `deletes.after` has passed.
    assert row_after_sync() == [CLEAR, MASKED, MASKED]
    assert row_after_sync(deletes={"after": "0s"}) == [CLEAR, CLEAR, MASKED]


def test_a_column_with_a_hash_or_an_at_sign_in_its_name_is_masked(aws, trino, database, sync):
    trino.run(f'CREATE TABLE {database}.people AS SELECT {VALUE} "email#1", {VALUE} "email#2", {VALUE} "email@work"')
    aws.lf_tag(PII, database, "people", "email#2", "email@work")
    sync()
    stars = "*" * len(CLEAR)
    assert trino.run(f"SELECT * FROM {database}.people", QUOTING_USER) == [[CLEAR, stars, stars]]
    # Ranger's stock mask does not quote the name, so Trino refuses the query and shows no value.
    with pytest.raises(TrinoUserError, match=r"INVALID_COLUMN_MASK.*people\.email[#@]"):
        trino.run(f"SELECT * FROM {database}.people")


def _record_field_ids(aws, database, name):
    """Iceberg's own Glue catalog records each column's field id, and Trino does not. Here ids follow positions."""
    table = aws.client("glue").get_table(DatabaseName=database, Name=name)["Table"]
    for number, column in enumerate(table["StorageDescriptor"]["Columns"], 1):
        column["Parameters"] |= {"iceberg.field.id": str(number), "iceberg.field.current": "true"}
    definition = {key: table[key] for key in ("Name", "TableType", "Parameters", "StorageDescriptor")}
    aws.client("glue").update_table(DatabaseName=database, TableInput=definition)
