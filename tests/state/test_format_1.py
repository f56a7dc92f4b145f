"""Every release has to open what release 0.1.0 stored. record.py tells how that catalog came about.

Each class starts from a fresh restore, so the changes that its fixture makes are the first that the new code sees.
"""

import pytest

from bridge.model import Table
from tests.state.catalog import BUCKET, CURSOR, column, run_event

REPLACED_EDGES = {("old_leads", "leads"), ("old_leads.email", "leads.email")}
COPIES_OF_EMAIL = ("contacts.email", "mailing.email", "extract.email")


class TestWithUnchangedSources:
    @pytest.fixture(scope="class")
    @classmethod
    def after(cls, restored):
        restored.sync()
        return restored.holdings()

    def test_no_guid_changes(self, restored, after):
        before = restored.before
        replaced = {before.guids["old_leads"], before.guids["old_leads.email"]}
        kept = {
            guid for guid, process in before.processes.items() if process["links"]["inputs"][0]["guid"] not in replaced
        }

        assert after.guids == before.guids
        assert after.processes.keys() == kept

    def test_no_classification_is_lost_or_altered(self, restored, after):
        def classifications(holdings):
            return {name: (holdings[name].get("classifications"), holdings[name].get("propagated")) for name in names}

        names = restored.before.guids.keys() - {"payments.iban"}

        assert classifications(after) == classifications(restored.before)

    def test_attributes_terms_and_peoples_work_stay(self, restored, after):
        def content(entity):
            metadata = {k: v for k, v in entity.get("businessAttributes", {}).items() if k != "atlas_bridge"}
            return metadata, *(entity.get(field) for field in ("attributes", "terms", "labels", "customAttributes"))

        for name in restored.before.guids:
            assert content(after[name]) == content(restored.before[name]), name

    def test_no_edge_is_lost_and_the_masked_one_stays_closed(self, restored, after):
        kept = {edge: passes for edge, passes in restored.before.edges().items() if edge not in REPLACED_EDGES}

        assert after.edges() == kept
        assert after.edges()["users.email", "contacts.digest"] is False

    def test_the_killed_write_of_a_table_is_finished(self, restored, after):
        assert (restored.before.direct("payments.iban"), after.direct("payments.iban")) == (set(), {"FrozenLevel"})

    def test_the_killed_replacement_of_a_process_is_finished(self, restored, after):
        assert (restored.before.inputs("leads"), after.inputs("leads")) == ({"old_leads", "new_leads"}, {"new_leads"})
        assert after.inputs("leads.email") == {"new_leads.email"}

    def test_the_four_views_are_parsed_again_but_no_statement_from_its_masked_text(self, restored, after):
        assert restored.reports[0].counts["lineage_parsed"] == 4

    def test_history_is_read_from_the_cursor(self, restored, after):
        assert restored.catalog.main.cursors[0] == CURSOR

    @pytest.mark.parametrize(("table", "attribute"), [("users", "last_data"), ("retired", "missing_since")])
    def test_stored_times_stay(self, restored, after, table, attribute):
        then, now = (holdings[table]["businessAttributes"]["atlas_bridge"] for holdings in (restored.before, after))

        assert now[attribute] == then[attribute]

    def test_the_second_sync_writes_nothing(self, restored, after):
        assert restored.sync() == []

    def test_a_backfill_then_changes_no_guid_or_classification(self, restored, after):
        restored.sync(backfill=True)
        later = restored.holdings()

        assert (later.guids, later.processes) == (after.guids, after.processes)
        assert list(map(later.direct, after.guids)) == list(map(after.direct, after.guids))


class TestWithCloudTagsRemoved:
    @pytest.fixture(scope="class")
    @classmethod
    def stages(cls, restored):
        """First only the main reader loses its tags, within the grace period. Then the others do, after it."""
        catalog = restored.catalog
        identifier, email, day = (item._replace(tags=()) for item in catalog.main.tables["shop"]["users"].columns)
        catalog.change("users", identifier, email, day, tags=())
        catalog.change("payments", column("card", "1"), column("iban", "2"))
        catalog.main.containers.clear()
        restored.sync()
        first = restored.holdings()
        catalog.change(
            "users", *(item._replace(stable_id=None) for item in (identifier, email, day)), reader=catalog.second
        )
        catalog.change("users", column("id"), reader=catalog.notes)
        catalog.folders.put(BUCKET, Table("reports/"))
        catalog.grace = "0s"
        restored.sync()
        return first, restored.holdings()

    def test_all_that_a_reader_applied_goes(self, stages):
        first, _ = stages

        assert (first.direct("shop"), first.direct("users")) == (set(), {"FrozenReviewed"})
        assert "FrozenLevel" not in first.direct("users.email")
        assert first["users.email"]["terms"] == ["Frozen/Checked"]
        assert "FrozenCosts" not in first["users"]["businessAttributes"]

    def test_an_owner_stays_since_format_1_cannot_tell_ours_from_a_stewards(self, stages):
        first, _ = stages

        assert first["users"]["attributes"]["owner"] == "crm"

    def test_what_the_killed_run_applied_goes_too(self, stages):
        first, _ = stages

        assert (first.direct("payments.card"), first.direct("payments.iban")) == ({"FrozenReviewed"}, set())

    def test_a_classification_of_two_readers_goes_with_the_second(self, stages):
        first, last = stages

        assert first.direct("users.email") - last.direct("users.email") == {"FrozenPII"}
        for name in COPIES_OF_EMAIL:
            assert (first.propagated(name), last.propagated(name)) == ({"FrozenPII", "FrozenSecret"}, {"FrozenSecret"})

    @pytest.mark.parametrize("name", ["users.id", f"s3://{BUCKET}/reports/"], ids=["annotated", "folder"])
    def test_another_readers_classification_goes_only_with_its_own_tag(self, stages, name):
        assert [stage.direct(name) for stage in stages] == [{"FrozenLevel"}, set()]

    def test_what_waited_for_the_grace_period_goes_once_it_is_over(self, stages):
        assert [stage.direct("orders.card") for stage in stages] == [{"FrozenLevel"}, set()]
        assert ["retired" in stage.guids for stage in stages] == [True, False]

    def test_peoples_work_stays(self, restored, stages):
        _, last = stages

        assert last.direct("users.day") == {"FrozenLevel"}  # A person applied it before the source had the tag.
        assert last.direct("users.email") == {"FrozenReviewed", "FrozenSecret"}
        for name in ("users", "users.email", "payments.card", "visits"):
            assert last.peoples_work(name) == restored.before.peoples_work(name)

    def test_the_next_sync_writes_nothing(self, restored, stages):
        assert restored.sync() == []


class TestWithChangedSchemas:
    @pytest.fixture(scope="class")
    @classmethod
    def after(cls, restored, tmp_path_factory):
        catalog = restored.catalog
        catalog.hear(run_event("COMPLETE", outputs="report"), tmp_path_factory.mktemp("events"))
        identifier, email, day = catalog.main.tables["shop"]["users"].columns
        catalog.change("users", identifier, email, column("fax", "5"), day, revision="3")
        catalog.change("visits", column("page", level="low"), column("ip"))
        catalog.change("signups", column("added_later", "2"), column("contact", "1", pii="email"))
        catalog.change("payments", column("pan", "1", pii="card"), column("iban", "2", level="high"))
        catalog.main.put("shop", Table("late", (column("email"),)))
        catalog.grace = "0s"
        restored.sync()
        return restored.holdings()

    def test_the_open_run_completes_with_the_input_that_its_start_named(self, after):
        assert after.inputs("report") == {"users"}

    def test_the_waiting_flow_is_drawn_once_its_table_arrives(self, after):
        assert (after.inputs("late"), after.inputs("late.email")) == ({"users"}, {"users.email"})
        assert after.propagated("late.email") == {"FrozenPII", "FrozenSecret"}

    @pytest.mark.parametrize(
        ("old", "new"), [("signups.address", "signups.contact"), ("payments.card", "payments.pan")]
    )
    def test_a_column_follows_its_stable_id(self, restored, after, old, new):
        assert after.guids[new] == restored.before.guids[old]
        assert after.direct(new) == restored.before.direct(old)

    def test_a_statement_keeps_the_columns_that_it_had_when_it_ran(self, after):
        assert after.inputs("archive.email") == {"signups.contact"}

    @pytest.mark.parametrize("name", ["users.fax", "visits.ip"], ids=["dropped", "left-with-a-deleted-table"])
    def test_a_column_that_returns_gets_peoples_work_but_not_our_old_classification(self, restored, after, name):
        assert after.direct(name) == {"FrozenReviewed"}
        assert after.peoples_work(name) == restored.before.peoples_work("users.email")

    def test_the_next_sync_writes_nothing(self, restored, after):
        assert restored.sync() == []
