"""What becomes of each line that the manual tells a reader to type. A line that is not here fails the tests."""

from typing import NamedTuple


class Example(NamedTuple):
    line: str  # As the manual has it.
    says: str  # A pattern for its output, or for the file that it `writes`.
    writes: str | None = None
    status: int = 0
    answers: str | None = None  # Typed at a terminal.


_INIT = "atlas-bridge init --atlas-url https://atlas.example.com:21443"
_CONFIG = "atlas-bridge.yaml"

# Each in an empty folder.
ALONE = [
    Example("python3 -m venv .venv && . .venv/bin/activate", "home = ", ".venv/pyvenv.cfg"),
    Example(f"{_INIT} --username bridge --region eu-west-1", "username: bridge.*region: eu-west-1", _CONFIG),
    Example(f"{_INIT} --type bigquery --project shop-prod", r'projects: \["shop-prod"\]', _CONFIG),
    Example(f"{_INIT} --type kafka --set bootstrap_servers=a:9092,b:9092", r'servers: \["\S+", "\S+"\]', _CONFIG),
]

# In this order and in one folder, on the sample lake.
QUICK_START = [
    Example("atlas-bridge init", "Wrote atlas-bridge.yaml", answers="{atlas}\n\n\n\n{namespace}\n"),
    Example("export ATLAS_PASSWORD=...", "^$"),
    Example("atlas-bridge doctor", "ok +login.*ok +glue:GetTables.* 0 failed"),
    Example("atlas-bridge plan", r"\+ table lake/raw/customers.*Plan for 35 tables.*Nothing was written"),
    Example("atlas-bridge sync", "Synced 35 tables.*35 added"),
    Example("atlas-bridge status --max-age 13h", "lake: last complete sync"),
]

# These follow, once the config also has BigQuery and OpenLineage, and sales.orders has gained the column `channel`.
LATER = [
    Example("atlas-bridge doctor --iam-policy > policy.json", '"glue:GetTables"', "policy.json"),
    Example("atlas-bridge sync bq/shop-prod.sales/orders", "Synced 1 table in"),
    Example("atlas-bridge events update.json spark.jsonl", "columns +1 added.*processes +1 added.*2 events read"),
    Example(
        'aws sqs receive-message --queue-url "$DEAD_LETTERS" | atlas-bridge events - --json', r'"events_read": 1\b'
    ),
    Example("atlas-bridge history lake/sales/orders --since 30d", r"\+ column channel string"),
    Example("atlas-bridge lineage lake/sales/orders", "Upstream:.*s3://shop-lake/sales/orders/.*sales.recent.*mailing"),
    Example("atlas-bridge lineage lake/sales/orders/email --direction downstream --depth 2", "sales.recent.email"),
    Example("atlas-bridge lineage lake/sales --output lineage.html", "<html.*sales.orders", "lineage.html"),
    Example("atlas-bridge check lake/sales --skip descriptions --skip owners", "loops: ok.*Checked 4 tables"),
    Example(
        "atlas-bridge impact lake/sales/orders/email", "breaks: sales.recent.email.*may break: sales.mailing", status=1
    ),
    Example(
        "atlas-bridge impact lake/sales --sql migration.sql --output impact.md",
        "sales.orders.email.* dropped.*breaks: `sales.recent.email.*widened from bigint",
        "impact.md",
        status=1,
    ),
    Example("atlas-bridge audit lake/sales", "personal: 3 gaps.*sales.orders.email.*Audited 4 tables", status=1),
    Example("atlas-bridge audit --output audit.csv", '"gap","hr.people.full_name.*"personal"', "audit.csv", status=1),
    Example("atlas-bridge history lake/hr --output history.csv", '"created","full_name","add"', "history.csv"),
    Example("atlas-bridge forget lake/hr", "To release: 1 table.*Released 1 table", answers="y\n"),
    Example("atlas-bridge forget 'lake/*/tmp_*' --delete", "lake/sales/tmp_load.*Deleted 1 table", answers="y\n"),
]

# The guides whose every line tests/docs/test_guides.py types.
FOLLOWED = [
    "first-sync.md",
    "classify-personal-data.md",
    "mask-in-ranger.md",
    "adopt-an-atlas.md",
    "dbt.md",
    "held-or-failed.md",
]

# A pattern for a line that needs a download, a server of its own or Docker, and the test that covers it.
COVERED_BY = {
    r"pip install \.": "tests/cli/test_packaging.py::test_an_install_goes_from_init_to_sync",
    "atlas-bridge sandbox (up|down)": "tests/sandbox/test_atlas.py::test_a_sandbox_is_on_loopback_and_keeps_its_data",
    r"atlas-bridge check \S+ --only ranger": "tests/ranger/test_check.py::test_a_subtype_has_no_mapper",
    "kubectl .*": "tests/deploy/test_kubernetes.py::test_kubectl_knows_each_line_of_the_manual",
    "docker build .*": "tests/deploy/test_dockerfile.py::test_its_install_and_entry_point_sync_a_table",
    r"make [\w-]+( \w+=\S+)*": "tests/docs/test_tools.py::test_make_knows_each_target",
    r"\.venv/bin/python -m benchmarks \w+": "tests/docs/test_tools.py::test_each_benchmark_starts",
}
# Its commands act on a deployment in AWS.
RUNBOOK = "runbook.md"

# The page of each Python snippet, and the test that runs it.
SNIPPETS = {
    "sync.md": "tests/docs/test_examples.py::test_a_reader_follows_the_manual",
    "gcp-module.md": "tests/docs/test_examples.py::test_the_snippet_creates_a_metadata_feed",
}
