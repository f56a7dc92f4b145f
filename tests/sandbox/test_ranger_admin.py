import pytest
import requests

from tests.support.ranger_admin import PASSWORD


@pytest.fixture
def get(ranger_admin):
    def get(path, user="bridge", password=PASSWORD, **query):
        login = (user, password) if user else None
        return requests.get(f"{ranger_admin.url}/service/{path}", query, auth=login, timeout=120)

    return get


def test_it_serves_the_tags_that_atlas_sent_and_then_only_changes(get, atlas, namespace):
    path = f"tags/secure/download/{namespace}_hive"
    empty = get(path).json()
    assert "serviceResources" not in empty
    assert get(path, lastKnownVersion=empty["tagVersion"]).status_code == 304

    table = atlas.create("hive_table", f"crm.people@{namespace}")
    atlas.add_classification(table, "ModelParent", {"level": "high"})
    served = get(path, lastKnownVersion=empty["tagVersion"]).json()
    (resource,) = served["serviceResources"]
    (tag_id,) = served["resourceToTagIds"][str(resource["id"])]
    assert (resource["guid"], resource["resourceElements"]["table"]["values"]) == (table["guid"], ["people"])
    assert served["tags"][str(tag_id)] == {"type": "ModelParent", "attributes": {"level": "high"}}


def test_each_endpoint_admits_whom_ranger_admits(get, ranger_admin, namespace):
    service = f"{namespace}_hive"
    expected = {
        "plugins/services": [401, 200, 200, 200],
        "public/v2/api/service": [401, 403, 200, 200],
        f"public/v2/api/service/name/{service}": [401, 403, 200, 200],
        f"public/v2/api/service/{service}/tags": [401, 403, 403, 200],
        f"tags/secure/download/{service}": [401, 403, 200, 200],
        f"tags/download/{service}": [400, 400, 400, 400],
        f"plugins/secure/policies/download/{service}": [401, 403, 403, 200],
        "tags/secure/download/other_hive": [401, 404, 404, 404],
        "public/v2/api/service/name/other_hive": [401, 403, 404, 404],
    }
    users = [None, "analyst", "bridge", "admin"]
    assert {path: [get(path, user).status_code for user in users] for path in expected} == expected
    assert get("plugins/services", password="wrong").json() == {"statusCode": 401, "msgDesc": "Authentication Failed"}

    ranger_admin.allows_anonymous_downloads = True
    assert get(f"tags/download/{service}", password="wrong").ok


def test_services_are_listed_by_type_and_in_pages(get, tagsync, namespace):
    tagsync.add_service("warehouse", "hive")
    listed = [service["name"] for service in get("public/v2/api/service", serviceType="hive").json()]
    assert listed == [f"{namespace}_hive", "warehouse"]
    page = get("plugins/services", serviceType="hive", startIndex=1, pageSize=1).json()
    assert (page["totalCount"], [service["name"] for service in page["services"]]) == (2, ["warehouse"])
