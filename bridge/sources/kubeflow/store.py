"""Each task's last successful run, from ML Metadata's tables. Parameters and metrics are never selected."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection, text

from bridge.common.secrets import without_credentials
from bridge.model import SourceError

# Values of the enums in metadata_store.proto.
_SUCCEEDED = "3, 5"  # COMPLETE, CACHED
_OUTPUT = 4
_INPUT = 3

_TASKS = f"""
    SELECT e.id, e.last_update_time_since_epoch AS ended, p.name AS pipeline, n.string_value AS task, r.id AS run
    FROM Execution e
    JOIN Type et ON et.id = e.type_id AND et.name = 'system.ContainerExecution'
    JOIN ExecutionProperty n ON n.execution_id = e.id AND n.name = 'task_name'
    JOIN Association pa ON pa.execution_id = e.id
    JOIN Context p ON p.id = pa.context_id
    JOIN Type pt ON pt.id = p.type_id AND pt.name = 'system.Pipeline'
    JOIN Association ra ON ra.execution_id = e.id
    JOIN Context r ON r.id = ra.context_id
    JOIN Type rt ON rt.id = r.type_id AND rt.name = 'system.PipelineRun'
    WHERE e.last_known_state IN ({_SUCCEEDED})
"""
# A cached task writes the artifacts of an earlier run again, so their maker is the first to have written them.
_USES = f"""
    SELECT t.pipeline, t.task, t.ended, v.type = {_OUTPUT}, a.uri, ty.name, m.pipeline, m.task
    FROM ({_TASKS}) t
    JOIN (SELECT pipeline, task, MAX(run) AS run FROM ({_TASKS}) every_run GROUP BY pipeline, task) newest
        ON newest.pipeline = t.pipeline AND newest.task = t.task AND newest.run = t.run
    JOIN Event v ON v.execution_id = t.id AND v.type IN ({_INPUT}, {_OUTPUT})
    JOIN Artifact a ON a.id = v.artifact_id
    JOIN Type ty ON ty.id = a.type_id
    LEFT JOIN (
        SELECT artifact_id, MIN(execution_id) AS maker FROM Event WHERE type = {_OUTPUT} GROUP BY artifact_id
    ) made
        ON made.artifact_id = a.id
    LEFT JOIN ({_TASKS}) m ON m.id = made.maker
    WHERE a.uri <> ''
    ORDER BY t.id, a.id
"""
_RUNS = "SELECT r.name FROM Context r JOIN Type t ON t.id = r.type_id AND t.name = 'system.PipelineRun' ORDER BY r.id"


class Use(NamedTuple):
    """A task read or wrote an artifact."""

    pipeline: str
    task: str
    ended: int  # Epoch milliseconds.
    is_output: bool
    uri: str
    artifact_type: str
    maker_pipeline: str | None  # None for an imported artifact.
    maker_task: str | None


def last_uses(connection: Connection) -> Iterator[Use]:
    if not connection.scalar(text("SELECT COUNT(*) FROM Type WHERE name = 'system.Pipeline'")):
        raise SourceError("This ML Metadata store has no run of Kubeflow Pipelines 2. Version 1 and TFX are not read.")
    uses = map(Use._make, connection.execute(text(_USES)))
    return (use._replace(uri=without_credentials(use.uri)) for use in uses)


def first_and_last_runs(connection: Connection) -> list[str]:
    """Their ids. The first outlast any number of new runs, and the last a clean-up of old ones."""
    return [name for order in ("ASC", "DESC") for name in connection.scalars(text(f"{_RUNS} {order} LIMIT 50"))]
