"""The config of a Kafka source."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Self

from pydantic import Field, SecretStr, model_validator

from bridge.common.secrets import is_secret_name, remember
from bridge.model.settings import Duration, Settings, Texts, is_resolved
from bridge.sources.base import Context, Source
from bridge.sources.shared.aws import AwsSettings, Region, RoleArn, allow
from bridge.sources.shared.rest import RestSettings
from bridge.sources.shared.servers import ServerSettings


class GlueRegistrySettings(Settings):
    name: str = "default-registry"
    """The registry's name."""
    region: Region | None = None
    """The AWS Region. By default, that of the environment or the profile."""
    profile: str | None = None
    """A profile from the AWS config files."""
    role_arn: RoleArn | None = None
    """A role to assume."""
    external_id: str | None = None
    """The external id that the role's trust policy asks for."""

    @property
    def aws(self) -> AwsSettings:
        return _RegistryAccess(type="kafka", **{key: value for key, value in self if key != "name"})


class _RegistryAccess(AwsSettings):
    def open(self, context: Context) -> Sequence[Source]:
        return ()


class BaseKafkaSettings(ServerSettings):
    bootstrap_servers: Texts = Field(min_length=1)
    """Brokers, as `host:port`."""
    client: dict[str, SecretStr] = Field(default_factory=dict)
    """librdkafka properties, such as `security.protocol`, `sasl.mechanism`, `sasl.username` and `sasl.password`."""
    registry: RestSettings | None = None
    """A Confluent-compatible schema registry."""
    glue_registry: GlueRegistrySettings | None = None
    """A Glue Schema Registry, in place of `registry`."""
    subjects: dict[str, str] = Field(default_factory=dict)
    """Schemas that are not named after their topic, such as `orders-value: com.shop.Order`."""
    internal_topics: bool = False
    """Also read topics whose name starts with `_`."""
    timeout: Duration = timedelta(seconds=30)
    """How long to wait for a broker."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.registry and self.glue_registry:
            raise ValueError("give `registry` or `glue_registry`, not both")
        if not all(key.endswith(("-key", "-value")) for key in self.subjects):
            raise ValueError("write each key of `subjects` as TOPIC-key or TOPIC-value")
        for name, value in self.client.items() if is_resolved(self.client) else ():
            if is_secret_name(name):
                remember(value.get_secret_value())
        return self

    def iam_statements(self) -> Sequence[Mapping[str, Any]]:
        if not self.glue_registry:
            return ()
        aws, name = self.glue_registry.aws, self.glue_registry.name
        actions = ["glue:GetRegistry", "glue:ListSchemaVersions", "glue:GetSchemaVersion"]
        return [allow(actions, [aws.arn("glue", f"registry/{name}"), aws.arn("glue", f"schema/{name}/*")])]
