"""One bad item costs only itself where Atlas's authorizer denies single entities, as a Ranger policy does."""

import pytest

from tests.support.proxy import Reply
from tests.sync.builders import table

DENIED = Reply(403, {"errorCode": "ATLAS-403-00-001", "errorMessage": "bridge is not authorized to perform this"})
SECRET = [f"secret{number}" for number in range(12)]


def failed(report):
    assert (report.error, report.unfinished) == (None, [])
    assert all("not authorized" in failure.cause for failure in report.failures)
    return sorted(failure.scope.table for failure in report.failures)


def test_a_denied_create_costs_only_its_table(catalog, proxy, entity):
    catalog.put("shop", table("before", "id"), table("secret", "id"), table("users", "id"))
    proxy.hook = lambda request: DENIED if request.is_write and b"shop.secret" in request.body else None

    assert failed(catalog.sync(expect=1)) == ["secret"]
    assert entity("shop.before") and entity("shop.users")


@pytest.mark.parametrize("dropped", [False, True], ids=["changed", "dropped"])
def test_tables_that_may_not_be_read_cost_only_themselves(catalog, proxy, entity, dropped):
    def deny(request):
        reply = request.forward()
        return DENIED if request.method == "GET" and b'"name":"secret' in reply.body else reply

    catalog.put("shop", *map(table, [*SECRET, "users", "old"]))
    catalog.sync()
    catalog.put("shop", table("users", "email"))
    for name in ["old", *SECRET * dropped]:
        del catalog.tables["shop"][name]
    proxy.hook = deny
    named = [f"mem/shop/{name}" for name in (*SECRET, "users", "old")]

    assert failed(catalog.sync(*named * dropped, expect=1)) == sorted(SECRET)
    assert entity("shop.users.email") and entity("shop.secret0") and not entity("shop.old")


def test_an_excluded_table_that_may_not_be_read_is_no_failure(catalog, proxy, entity):
    catalog.put("shop", table("secret"), table("users"))
    catalog.sync()
    guid = entity("shop.secret")["guid"]
    catalog.source_settings = {"exclude": ["shop/secret"]}
    proxy.hook = lambda request: DENIED if guid in request.target else None

    assert catalog.sync().counts["tables_read"] == 1


@pytest.mark.parametrize("refusal", [Reply(401), Reply(403, b"<html>Forbidden</html>")], ids=["401", "gateway"])
def test_a_refused_login_stops_the_run_at_once(catalog, proxy, refusal):
    catalog.put("shop", *map(table, SECRET))
    proxy.hook = lambda request: refusal if request.is_write else None

    report = catalog.sync(expect=1)

    assert "refused the login" in str(report.error) and report.failures == []
    assert len(proxy.writes) <= 2


def test_a_missing_write_privilege_is_one_cause_for_all_tables(catalog, proxy):
    def deny(request):
        action = (
            f"add/update business-metadata: guid={request.path.split('/')[-2]}, business-metadata-name=atlas_bridge"
        )
        return Reply(403, DENIED.body | {"errorMessage": f"bridge is not authorized to perform {action}"})

    catalog.put("shop", *map(table, SECRET))
    catalog.sync()
    catalog.put("shop", *(table(name, "id") for name in SECRET))
    proxy.clear()
    proxy.hook = lambda request: deny(request) if request.is_write else None

    report = catalog.sync(expect=1)

    assert failed(report) == sorted(SECRET) and len(proxy.writes) == len(SECRET)
    assert len({failure.cause for failure in report.failures}) == 1
