import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from botocore.exceptions import ClientError

from bridge.sandbox.aws_calls import Refusal
from tests.support.aws_models import faults_in_answer

ORDERS = {"Table": {"DatabaseName": "sales", "Name": "orders"}}


def table(name, *columns):
    return {"Name": name, "StorageDescriptor": {"Columns": [{"Name": column, "Type": "int"} for column in columns]}}


def pages(glue, **params):
    listing = glue.get_paginator("get_tables").paginate(DatabaseName="sales", **params)
    return [[item["Name"] for item in page["TableList"]] for page in listing]


def tags(pairs):
    return {pair["TagKey"]: pair["TagValues"][0] for pair in pairs}


def column_tags(reply):
    return {column["Name"]: tags(column["LFTags"]) for column in reply.get("LFTagsOnColumns", [])}


def search(lake, **wanted):
    expression = [{"TagKey": key, "TagValues": values} for key, values in wanted.items()]
    listing = lake.get_paginator("search_tables_by_lf_tags").paginate(Expression=expression)
    return [hit["Table"]["Name"] for page in listing for hit in page["TableList"]]


@pytest.fixture
def sales(aws):
    aws.put_table("sales", table("orders", "id", "email"))
    aws.put_table("sales", table("refunds", "id"))
    aws.put_table("sales", table("stores", "id"))


@pytest.fixture
def tagged(aws, sales):
    aws.lf_tag({"level": "open", "team": "shop"}, "sales")
    aws.lf_tag({"level": "internal"}, "sales", "orders")
    aws.lf_tag({"level": "pii"}, "sales", "orders", "email")


def test_a_subprocess_reaches_the_mock_and_it_listens_on_loopback(aws):
    script = "import boto3; print(boto3.client('sts').get_caller_identity()['Account'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "111122223333"
    assert [call.name for call in aws.calls] == ["sts:GetCallerIdentity"]
    listeners = {item.laddr for item in psutil.Process().net_connections() if item.status == psutil.CONN_LISTEN}
    assert [address.ip for address in listeners if aws.url.endswith(f":{address.port}")] == ["127.0.0.1"]


def test_without_the_fixture_no_endpoint_is_reachable():
    assert os.environ["AWS_ENDPOINT_URL"] == "http://127.0.0.1:0"


def test_reset_forgets_resources_calls_and_faults(aws, tagged, glue, lake):
    glue.get_databases()
    aws.deny("*")
    aws.reset()
    assert aws.calls == []
    assert glue.get_databases()["DatabaseList"] == lake.list_lf_tags()["LFTags"] == []


def test_listings_come_in_pages_of_100(aws, glue):
    names = [f"t{number:03}" for number in range(250)]
    for name in names:
        aws.put_table("sales", table(name, "id"))
        aws.put_table(name, table("one"))
    assert pages(glue) == [names[:100], names[100:200], names[200:]]
    assert pages(glue, Expression="t00[12]") == [["t001", "t002"]]
    assert [len(page["DatabaseList"]) for page in glue.get_paginator("get_databases").paginate()] == [100, 100, 51]


def test_a_drop_between_pages_skips_nothing(sales, glue):
    first = glue.get_tables(DatabaseName="sales", MaxResults=1)
    glue.delete_table(DatabaseName="sales", Name="orders")
    rest = glue.get_tables(DatabaseName="sales", NextToken=first["NextToken"])
    assert [item["Name"] for item in rest["TableList"]] == ["refunds", "stores"]


def test_a_listing_of_names_has_no_columns(sales, glue):
    listed = glue.get_tables(DatabaseName="sales", AttributesToGet=["NAME"])["TableList"]
    assert listed[0] == {"Name": "orders", "DatabaseName": "sales", "CatalogId": "111122223333"}


def test_names_are_folded_and_times_are_kept(glue):
    accessed = datetime(2026, 5, 1, tzinfo=UTC)
    glue.create_database(DatabaseInput={"Name": "Sales"})
    glue.create_table(DatabaseName="SALES", TableInput={**table("Orders", "id"), "LastAccessTime": accessed})
    found = glue.get_table(DatabaseName="Sales", Name="ORDERS")["Table"]

    assert (found["DatabaseName"], found["Name"], found["LastAccessTime"]) == ("sales", "orders", accessed)
    assert abs(datetime.now(UTC) - found["CreateTime"]) < timedelta(minutes=5)
    assert found["StorageDescriptor"]["NumberOfBuckets"] == 0
    glue.batch_delete_table(DatabaseName="Sales", TablesToDelete=["Orders"])
    with pytest.raises(glue.exceptions.EntityNotFoundException):
        glue.get_table(DatabaseName="sales", Name="orders")


def test_each_account_has_its_own_catalog(aws, sales, connect, glue):
    aws.put_table("sales", table("theirs"), account="444455556666")
    role = connect("sts").assume_role(RoleArn="arn:aws:iam::444455556666:role/reader", RoleSessionName="sync")
    keys = role["Credentials"]
    assumed = {"aws_access_key_id": keys["AccessKeyId"], "aws_secret_access_key": keys["SecretAccessKey"]}

    assert connect("sts", **assumed).get_caller_identity()["Account"] == "444455556666"
    assert pages(connect("glue", **assumed)) == pages(glue, CatalogId="444455556666") == [["theirs"]]
    assert pages(glue) == [["orders", "refunds", "stores"]]


def test_tags_are_inherited_and_overridden(tagged, lake):
    reply = lake.get_resource_lf_tags(Resource=ORDERS)
    assert tags(reply["LFTagOnDatabase"]) == {"level": "open", "team": "shop"}
    assert tags(reply["LFTagsOnTable"]) == {"level": "internal", "team": "shop"}
    assert column_tags(reply) == {
        "id": {"level": "internal", "team": "shop"},
        "email": {"level": "pii", "team": "shop"},
    }

    assigned = lake.get_resource_lf_tags(Resource=ORDERS, ShowAssignedLFTags=True)
    assert tags(assigned["LFTagsOnTable"]) == {"level": "internal"}
    assert column_tags(assigned) == {"email": {"level": "pii"}}


def test_an_untagged_table_has_no_tags_and_an_undefined_tag_is_a_failure(sales, lake):
    assert lake.add_lf_tags_to_resource(Resource=ORDERS, LFTags=[{"TagKey": "a", "TagValues": ["b"]}])["Failures"]
    assert lake.get_resource_lf_tags(Resource=ORDERS).keys() == {"ResponseMetadata"}
    assert lake.get_data_lake_settings()["DataLakeSettings"]["DataLakeAdmins"] == []


def test_searches_join_keys_with_and_and_values_with_or(aws, tagged, lake):
    aws.set_page_size(1)
    assert search(lake, level=["open"]) == ["refunds", "stores"]
    assert search(lake, level=["open", "internal"]) == ["orders", "refunds", "stores"]
    assert search(lake, level=["pii"], team=["shop"]) == ["orders"]
    aws.lake_formation.search_finds_columns = False
    assert search(lake, level=["pii"]) == []
    for value, expected in [("open", ["sales"]), ("pii", [])]:
        hits = lake.search_databases_by_lf_tags(Expression=[{"TagKey": "level", "TagValues": [value]}])["DatabaseList"]
        assert [hit["Database"]["Name"] for hit in hits] == expected


def test_tags_go_with_their_column_table_or_key(aws, tagged, glue, lake):
    for columns in [["id"], ["id", "email"]]:
        glue.update_table(DatabaseName="sales", TableInput=table("orders", *columns))
    assert column_tags(lake.get_resource_lf_tags(Resource=ORDERS))["email"]["level"] == "internal"

    glue.delete_table(DatabaseName="sales", Name="orders")
    glue.create_table(DatabaseName="sales", TableInput=table("orders", "id"))
    assert tags(lake.get_resource_lf_tags(Resource=ORDERS)["LFTagsOnTable"]) == {"level": "open", "team": "shop"}

    lake.delete_lf_tag(TagKey="level")
    aws.lf_untag({"team": "shop"}, "sales")
    assert lake.get_resource_lf_tags(Resource=ORDERS).keys() == {"ResponseMetadata"}
    assert [pair["TagKey"] for pair in lake.list_lf_tags()["LFTags"]] == ["team"]


def test_calls_are_recorded_in_every_protocol_but_not_the_set_up(aws, connect, lake):
    aws.client("s3", "us-east-1").create_bucket(Bucket="lake")
    s3 = connect("s3")
    s3.put_object(Bucket="lake", Key="a/b c.csv", Body=b"1,2")
    assert s3.get_object(Bucket="lake", Key="a/b c.csv")["Body"].read() == b"1,2"
    assert s3.head_object(Bucket="lake", Key="a/b c.csv")["ContentLength"] == 3
    s3.get_object_tagging(Bucket="lake", Key="a/b c.csv")
    s3.list_objects_v2(Bucket="lake")
    s3.list_buckets()
    lake.list_lf_tags(MaxResults=5)
    assert "111122223333" in connect("sqs").create_queue(QueueName="events")["QueueUrl"]

    assert [call.name for call in aws.calls] == [
        *("s3:PutObject", "s3:GetObject", "s3:HeadObject", "s3:GetObjectTagging", "s3:ListObjectsV2", "s3:ListBuckets"),
        *("lakeformation:ListLFTags", "sqs:CreateQueue"),
    ]
    assert aws.called("s3:GetObject")[0].params == {"Bucket": "lake", "Key": "a/b c.csv"}
    assert aws.called("lakeformation:*")[0].params == {"MaxResults": 5}


def test_s3_events_reach_a_queue(aws):
    s3, sqs = aws.client("s3"), aws.client("sqs")
    s3.create_bucket(Bucket="lake", CreateBucketConfiguration={"LocationConstraint": aws.region})
    queue = sqs.create_queue(QueueName="events")["QueueUrl"]
    target = {"QueueArn": f"arn:aws:sqs:{aws.region}:{aws.account}:events", "Events": ["s3:ObjectCreated:*"]}
    s3.put_bucket_notification_configuration(Bucket="lake", NotificationConfiguration={"QueueConfigurations": [target]})
    s3.put_object(Bucket="lake", Key="new", Body=b"")
    last = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10)["Messages"][-1]
    assert json.loads(last["Body"])["Records"][0]["s3"]["object"]["key"] == "new"


def test_terraform_and_trino_get_the_calls_that_moto_lacks(connect, glue):
    states = connect("stepfunctions")
    assert states.validate_state_machine_definition(definition="{}")["result"] == "OK"
    assert states.list_state_machine_versions(stateMachineArn="arn")["stateMachineVersions"] == []
    assert glue.get_column_statistics_for_table(DatabaseName="d", TableName="t", ColumnNames=[])["Errors"] == []


@pytest.mark.parametrize(
    ("service", "operation", "code"),
    [
        ("glue", "get_databases", "AccessDeniedException"),
        ("lakeformation", "list_lf_tags", "AccessDeniedException"),
        ("s3", "list_buckets", "AccessDenied"),
        ("sts", "get_caller_identity", "AccessDenied"),
    ],
)
def test_a_denial_has_each_protocol_s_form(aws, connect, service, operation, code):
    aws.deny(f"{service}:*")
    with pytest.raises(ClientError) as raised:
        getattr(connect(service), operation)()
    assert raised.value.response["Error"]["Code"] == code


def test_a_fault_can_be_narrowed_and_counted(aws, sales, glue):
    aws.throttle("glue:GetTable", Name="orders", after=1, times=1)
    glue.get_table(DatabaseName="sales", Name="orders")
    glue.get_table(DatabaseName="sales", Name="stores")
    with pytest.raises(ClientError, match="ThrottlingException"):
        glue.get_table(DatabaseName="sales", Name="orders")
    glue.get_table(DatabaseName="sales", Name="orders")


def test_empty_pages_and_failure_midway(aws, sales, glue):
    aws.set_page_size(2)
    aws.empty_page("glue:GetTables")
    aws.empty_page("glue:GetTables", after=1)
    assert pages(glue) == [[], ["orders", "refunds"], [], ["stores"]]

    aws.fail_midway("glue:GetTables")
    token = glue.get_tables(DatabaseName="sales")["NextToken"]
    with pytest.raises(glue.exceptions.InternalServiceException):
        glue.get_tables(DatabaseName="sales", NextToken=token)


def test_what_is_hidden_is_left_out_silently_and_denied_by_name(aws, tagged, glue, lake):
    aws.put_table("hr", table("people"))
    aws.hide("hr")
    aws.hide("sales", "stores")
    aws.hide("sales", "orders", "email")
    aws.hide_tag_key("team")

    assert [item["Name"] for item in glue.get_databases()["DatabaseList"]] == ["sales"]
    assert pages(glue, Expression=".*") == [["orders", "refunds"]]
    orders = glue.get_table(DatabaseName="sales", Name="orders")["Table"]
    assert orders["StorageDescriptor"]["Columns"] == [{"Name": "id", "Type": "int"}]
    assert column_tags(lake.get_resource_lf_tags(Resource=ORDERS)) == {"id": {"level": "internal"}}
    assert [pair["TagKey"] for pair in lake.list_lf_tags()["LFTags"]] == ["level"]
    assert (search(lake, level=["open"]), search(lake, team=["shop"])) == (["refunds"], [])
    for database, name in [("sales", "stores"), ("hr", "never_existed")]:
        with pytest.raises(ClientError, match="AccessDeniedException"):
            glue.get_table(DatabaseName=database, Name=name)

    aws.heal()
    assert column_tags(lake.get_resource_lf_tags(Resource=ORDERS))["email"] == {"level": "pii", "team": "shop"}
    assert len(glue.get_table(DatabaseName="sales", Name="orders")["Table"]["StorageDescriptor"]["Columns"]) == 2


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ({"Table": {"Name": "a", "Colour": "red"}}, "Unknown parameter"),
        ({"Table": {}}, "Missing required"),
        ({"Table": {"Name": 1}}, "Invalid type"),
        (Refusal("NoSuchTable", "Gone"), "no error NoSuchTable"),
    ],
)
def test_a_reply_that_botocores_model_does_not_allow_is_noticed(answer, fault):
    assert fault in faults_in_answer("glue", "GetTable", answer)[0]
