"""What the events of one run say, added up. No I/O."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import takewhile

from bridge.common.secrets import redact_patterns
from bridge.model.flows import JOB, MOST_SQL, joined_sql
from bridge.sources.openlineage.datasets import Datasets
from bridge.sources.openlineage.events import Event, JobFacets, JobName, JobType
from bridge.sources.openlineage.parts import BETWEEN_STATEMENTS
from bridge.sources.shared.dataset_names import dialect_of
from bridge.sources.shared.jobs import Write, steady
from bridge.sql.masking import mask_literals

_FILLS_A_TABLE = ("CREATE", "INSERT", "MERGE", "UPDATE", "REPLACE")
_TRACE_THEIR_OWN = ("SPARK", "TRINO")  # Their column lineage comes from the plan. Other emitters only parse the SQL.


@dataclass
class Run:
    job: JobName | None
    first_time: datetime
    last_time: datetime
    states: set[str] = field(default_factory=set)
    kind: JobType | None = None
    parent_job: JobName | None = None
    parent_id: str | None = None
    statements: dict[str, datetime] = field(default_factory=dict)  # Unmasked, each with the time of its first event.
    stated_dialect: str = ""
    datasets: Datasets = field(default_factory=Datasets)

    def add(self, event: Event) -> None:
        vars(self).pop("sql", None)  # It is worked out again when it is next needed.
        self.first_time = min(self.first_time, event.event_time)
        self.last_time = max(self.last_time, event.event_time)
        # Declared lineage has no run to wait for.
        self.states.update([event.event_type] if event.run else ["START", "COMPLETE"])
        self.datasets.add(event)
        if event.job and (facets := event.job.facets):
            self.kind = facets.job_type or self.kind
            if facets.sql and 0 < len(sql := facets.sql.query) <= MOST_SQL - sum(map(len, self.statements)):
                self.statements[sql] = min(event.event_time, self.statements.get(sql, event.event_time))
                self.stated_dialect = facets.sql.dialect.lower() or self.stated_dialect
        if event.run and event.run.facets and (parent := event.run.facets.parent) and parent.job and parent.run:
            self.parent_job, self.parent_id = parent.job, parent.run.run_id

    @property
    def integration(self) -> str:
        return self.kind.integration.upper() if self.kind else ""

    @property
    def dialect(self) -> str:
        """Most emitters leave it out. It is then that of the system which holds all the run's data sets."""
        if self.stated_dialect or self.integration in _TRACE_THEIR_OWN:
            return dialect_of(self.stated_dialect or self.integration.lower())
        systems = {dataset.system for dataset in (*self.datasets.inputs, *self.datasets.observed)}
        return dialect_of(systems.pop()) if len(systems) == 1 and self.integration != "FLINK" else ""

    @cached_property
    def sql(self) -> str | None:
        """Masked."""
        ordered, dialect = sorted(self.statements, key=self.statements.__getitem__), self.dialect or None
        return joined_sql((mask_literals(sql, dialect) for sql in ordered), BETWEEN_STATEMENTS)

    def dialect_to_trace(self, write: Write) -> str:
        """Empty if the run's SQL can add nothing to what its events say."""
        return "" if self.datasets.stated or (write.edges and self.integration in _TRACE_THEIR_OWN) else self.dialect

    @property
    def is_one_query(self) -> bool:
        """Trino makes each query a job, and names it by the query's id."""
        return self.integration == "TRINO" and self.job is not None and steady(self.job.name) == "*"

    @property
    def operation(self) -> str:
        verb = _first_word(self.sql) if self.is_one_query else ""
        return "CTAS" if verb == "CREATE" else verb or JOB

    @property
    def is_streaming(self) -> bool:
        return self.kind is not None and self.kind.processing_type.upper() in ("STREAMING", "SERVICE")

    @property
    def is_spark_action(self) -> bool:
        return self.kind is not None and self.integration == "SPARK" and self.kind.job_type != "APPLICATION"

    @property
    def has_written(self) -> bool:
        if self.is_streaming:
            # It never completes: it is stopped, or fails one day, long after its first rows.
            return "RUNNING" in self.states or "FAIL" not in self.states
        return "COMPLETE" in self.states and not self.states & {"FAIL", "ABORT"}

    @property
    def is_open(self) -> bool:
        """Whether its end is still to come. Spark starts RDD jobs that it never ends; its application is waited for."""
        return not (self.states & {"COMPLETE", "FAIL", "ABORT"} or self.is_streaming or self.is_spark_action)

    @property
    def ran_at(self) -> datetime:
        """For a stream its start, so that checkpoints change nothing in Atlas."""
        return self.first_time if self.is_streaming else self.last_time

    @property
    def job_name(self) -> tuple[str, str]:
        """Namespace and name. Spark names an action after its plan, and runs two for one saveAsTable."""
        job = self.parent_job if self.is_spark_action and self.parent_job else self.job
        if job is None:
            return "", "declared"
        name = job.name.partition(".")[0] if self.is_spark_action and not self.parent_job else job.name
        return redact_patterns(job.namespace), "query" if self.is_one_query else steady(redact_patterns(name))

    @property
    def job_key(self) -> str:
        """Each of its flows has this key, followed by the output. As in query history, each different INSERT stays."""
        statement = f"{steady(self.sql or '')}>" if self.operation not in (JOB, "CTAS") else ""
        return "openlineage:{}/{}>".format(*self.job_name) + statement

    @property
    def family(self) -> str | None:
        """The runs that have this in common add up: a Spark application's actions, or one task's mapped runs."""
        return self.parent_id and (self.parent_id if self.is_spark_action else f"{self.parent_id} {self.job_key}")

    @property
    def may_be_split(self) -> bool:
        """Whether another process may have heard more of it. The last event of Spark and Trino says it all."""
        if self.is_streaming or self.integration in _TRACE_THEIR_OWN:
            return False
        return (
            len(self.datasets) + len(self.statements) > 0
            if self.is_open
            else self.has_written and "START" not in self.states
        )

    def __len__(self) -> int:
        return 1 + len(self.datasets) + sum(map(len, self.statements)) // 100


def as_its_models(event: Event) -> Event:
    """With structured logs, dbt sends each statement as a run of its own, which names no data set."""
    facets, run = event.job and event.job.facets, event.run
    parent = run and run.facets and run.facets.parent
    if not (event.job and run and facets and facets.job_type and facets.sql and parent and parent.job and parent.run):
        return event
    is_statement = (facets.job_type.integration.upper(), facets.job_type.job_type.upper()) == ("DBT", "SQL")
    if not is_statement or event.event_type != "COMPLETE" or event.outputs or len(facets.sql.query) > MOST_SQL:
        return event
    if _first_word(mask_literals(facets.sql.query, facets.sql.dialect.lower())) not in _FILLS_A_TABLE:
        return event
    job = event.job.model_copy(update={**parent.job.model_dump(), "facets": JobFacets(sql=facets.sql)})
    model_run = run.model_copy(update={"run_id": parent.run.run_id, "facets": None})
    return event.model_copy(update={"event_type": "OTHER", "job": job, "run": model_run})


def _first_word(sql: str | None) -> str:
    return "".join(takewhile(str.isalpha, sql or "")).upper()
