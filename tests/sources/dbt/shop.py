"""Syncs the sample project, and reads what Atlas then holds."""

from collections import Counter

from bridge.sync import Options, run
from tests.support.atlas import qualified_name

TABLES = ("marts.stg_people", "marts.customers", "marts.revenue_by_customer", "marts_history.people_history")
_HISTORY = {name: name for name in ("id", "email", "FullName", "phone", "country", "updated_at")}
_HISTORY |= dict.fromkeys(("dbt_updated_at", "dbt_valid_from", "dbt_valid_to"), "updated_at")
# As the project's SQL has them. A ~ marks a hash.
EDGES = Counter(
    [
        "raw.people > marts.stg_people",
        "raw.people.id > marts.stg_people.id",
        "raw.people.email > marts.stg_people.email",
        "raw.people.FullName > marts.stg_people.full_name",
        "raw.people.country > marts.stg_people.country",
        "marts.stg_people > marts.customers",
        "marts.countries > marts.customers",
        "marts.stg_people.id > marts.customers.customer_id",
        "marts.stg_people.email > marts.customers.address",
        "marts.stg_people.email ~ marts.customers.address_hash",
        "marts.stg_people.country > marts.customers.country",
        "marts.countries.name > marts.customers.country_name",
        "marts.customers > marts.revenue_by_customer",
        "raw.orders > marts.revenue_by_customer",
        "marts.customers.address > marts.revenue_by_customer.address",
        "marts.customers.address ~ marts.revenue_by_customer.pseudonym",
        "raw.orders.amount > marts.revenue_by_customer.total",
        "raw.orders.placed_at > marts.revenue_by_customer.last_order",
        "raw.people > marts_history.people_history",
        *(f"raw.people.{old} > marts_history.people_history.{new}" for new, old in _HISTORY.items()),
        *(f"raw.people.{old} ~ marts_history.people_history.dbt_scd_id" for old in ("id", "updated_at")),
    ]
)


class Shop:
    def __init__(self, project, atlas, atlas_settings, namespace):
        self.project, self.atlas, self.namespace = project, atlas, namespace
        self.pii = f"PII_{namespace}"
        sources = {
            "runs": {"type": "openlineage", "paths": str(project.events), "enabled": False},
            "models": {"type": "dbt", "manifest": str(project.manifest)},
            "shop": {"type": "sql", "url": project.postgres.url(project.database), "namespace": namespace},
        }
        rule = {"from": "dbt", "key": "contains_pii", "value": "true", "classification": self.pii, "propagate": True}
        self.config = {
            "atlas": atlas_settings,
            "storage_namespace": namespace,
            "sources": sources,
            "tags": {"define": {self.pii: None}, "rules": [rule]},
        }

    def enable(self, key, enabled=True):
        self.config["sources"][key]["enabled"] = enabled

    def sync(self, *scopes, status=0, **options):
        report = run(self.config, scopes, Options(**options))
        assert report.exit_status == status, report.to_json()
        return report

    def entity(self, name):
        return self.atlas.get("rdbms_table" if name.count(".") == 1 else "rdbms_column", f"{name}@{self.namespace}")

    def attribute(self, name, attribute):
        return self.entity(name)["attributes"].get(attribute) or None

    def has_pii(self, name):
        return any(each["typeName"] == self.pii for each in self.entity(name).get("classifications") or ())

    def edges(self):
        """Each as often as it is drawn."""
        found = Counter()
        for table in map(self.entity, TABLES):
            for target in (table, *self.atlas.related(table, "columns")):
                for process in self.atlas.related(target, "outputFromProcesses"):
                    arrow = "~" if process["attributes"].get("masked") else ">"
                    inputs = self.atlas.related(process, "inputs")
                    found.update(f"{self._name(each)} {arrow} {self._name(target)}" for each in inputs)
        return found

    def _name(self, entity):
        return qualified_name(entity).removesuffix(f"@{self.namespace}")
