"""The parts of an OpenLineage event that bear on lineage. Everything else in it is dropped here, unread."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from bridge.sources.shared.jobs import is_in_the_future
from bridge.sources.shared.json_file import MAX_RECORD_BYTES

MAX_EVENT_BYTES = MAX_RECORD_BYTES
MAX_INPUTS = 10_000
MAX_OUTPUTS = 1_000
MAX_PAIRS = 100_000  # Inputs times outputs.
MAX_NAME_LENGTH = 4096

Text = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
Identifier = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
EventType = Annotated[
    Literal["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"], BeforeValidator(lambda text: str(text).upper())
]


def _in_utc(time: datetime) -> datetime:
    if not 1970 <= time.year < 2200:
        raise ValueError("the year should be from 1970 to 2199")
    time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)  # Some emitters leave the zone out.
    if is_in_the_future(time.timestamp()):
        raise ValueError("it is over a day ahead, and would outrank the job's real runs; correct the emitter's clock")
    return time


class MalformedEventError(ValueError):
    """The message names the field and the fault, never the value."""


def is_openlineage(event: object) -> bool:
    """Whether this decoded JSON is meant as an OpenLineage event, well formed or not."""
    if not isinstance(event, Mapping):
        return False
    if "openlineage.io/spec" in str(event.get("schemaURL", "")):
        return True
    return ("eventTime" in event or "producer" in event) and any(
        isinstance(event.get(part), Mapping) for part in ("run", "job", "dataset")
    )


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class Transformation(Part):
    type: Text = "DIRECT"
    subtype: Text = ""
    masking: bool = False


class Origin(Part):
    """Where a data set or one of its fields comes from: another data set, or a job."""

    type: Text = "DATASET"
    namespace: Text = ""
    name: Text = ""
    field: Text = ""
    transformations: tuple[Transformation, ...] = ()


class FieldOrigins(Part):
    input_fields: tuple[Origin, ...] = ()  # In the column lineage facet.
    inputs: tuple[Origin, ...] = ()  # In the explicit lineage facet.
    transformation_type: Text = ""  # Older emitters say MASKED here.


class ColumnLineage(Part):
    fields: dict[Text, FieldOrigins] = {}
    dataset: tuple[Origin, ...] = ()


class ExplicitLineage(Part):
    """The facet of a data set, or, with a name, one entry in the facet of a job."""

    type: Text = "DATASET"
    namespace: Text = ""
    name: Text = ""
    inputs: Annotated[tuple[Origin, ...], Field(max_length=MAX_INPUTS)] | None = None
    fields: dict[Text, FieldOrigins] = {}


class Symlinks(Part):
    identifiers: tuple[Origin, ...] = ()


class Lifecycle(Part):
    lifecycle_state_change: Text = ""


class DatasetFacets(Part):
    symlinks: Symlinks | None = None
    column_lineage: ColumnLineage | None = None
    lineage: ExplicitLineage | None = None
    lifecycle_state_change: Lifecycle | None = None


class Dataset(Part):
    namespace: Text
    name: Text
    facets: DatasetFacets | None = None


class JobType(Part):
    processing_type: Text = ""
    integration: Text = ""
    job_type: Text = ""


class Sql(Part):
    query: str = ""
    dialect: Text = ""


class JobLineage(Part):
    entries: Annotated[tuple[ExplicitLineage, ...], Field(max_length=MAX_OUTPUTS)] = ()


class JobFacets(Part):
    job_type: JobType | None = None
    sql: Sql | None = None
    lineage: JobLineage | None = None


class JobName(Part):
    namespace: Text
    name: Identifier


class Job(JobName):
    facets: JobFacets | None = None


class RunId(Part):
    run_id: Identifier


class Parent(Part):
    run: RunId | None = None
    job: JobName | None = None


class RunFacets(Part):
    parent: Parent | None = None


class Run(RunId):
    facets: RunFacets | None = None


class Event(Part):
    """A RunEvent; without a run, a JobEvent; with only a data set, a DatasetEvent."""

    event_time: Annotated[datetime, AfterValidator(_in_utc)]
    event_type: EventType = "OTHER"
    run: Run | None = None
    job: Job | None = None
    dataset: Dataset | None = None
    inputs: Annotated[tuple[Dataset, ...], Field(max_length=MAX_INPUTS)] = ()
    outputs: Annotated[tuple[Dataset, ...], Field(max_length=MAX_OUTPUTS)] = ()


def parse_event(decoded: object) -> Event:
    """Raises MalformedEventError."""
    if not is_openlineage(decoded):
        raise MalformedEventError("not an OpenLineage event: it needs eventTime, and a job or a dataset")
    try:
        event = Event.model_validate(decoded)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        raise MalformedEventError(f"{'.'.join(map(str, fault['loc']))[:200]}: {fault['msg']}") from None
    if not event.job and (event.run or not event.dataset):
        raise MalformedEventError("job: Field required")
    if not event.run and event.event_type != "OTHER":
        raise MalformedEventError("run: Field required in an event with an eventType")
    if len(event.inputs) * len(event.outputs) > MAX_PAIRS:
        raise MalformedEventError(f"its inputs times its outputs are more than {MAX_PAIRS:,}")
    return event
