"""Judges recorded AWS calls by a role's policy, as far as the module's policies go."""

from fnmatch import fnmatchcase

from bridge.sources.shared.aws.errors import IAM_ACTIONS

NEEDS_NO_PERMISSION = {"sts:GetCallerIdentity"}


def action_of(call):
    name = call.name.removesuffix("Batch") if call.service == "sqs" else call.name
    return IAM_ACTIONS.get(name, name)


def resources_of(call):
    """Every ARN that AWS checks for this call, by the Service Authorization Reference."""
    given = call.params
    here = f"arn:aws:{call.service}:{call.region}:{call.account}:"
    match call.service, call.operation:
        case "glue", "GetDatabases" | "GetConnections" | "GetCatalogs" | "GetDatabase" | "GetTable" | "GetTables":
            return _in_catalog(call)
        case "s3tables", _:
            return [given.get("resourceArn") or given.get("tableArn") or f"{given['tableBucketARN']}/table/an-id"]
        case "glue", "GetTags":
            return [given["ResourceArn"]]
        case "glue", "GetJob":
            return [f"{here}job/{given['JobName']}"]
        case "athena", "ListQueryExecutions" | "BatchGetQueryExecution" | "GetPreparedStatement":
            return [f"{here}workgroup/{given.get('WorkGroup', 'primary')}"]
        case "s3", _ if "Bucket" in given:
            return ["/".join(filter(None, [f"arn:aws:s3:::{given['Bucket']}", given.get("Key")]))]
        case "sqs", _:
            return [here + (given.get("QueueName") or given["QueueUrl"].rpartition("/")[2])]
        case "ssm", _:
            return [f"{here}parameter{given['Name']}"]
        case "secretsmanager", _:
            return [f"{here}secret:{given['SecretId']}-AbCdEf"]
        case "sts", _:
            return [given["RoleArn"]]
    return ["*"]


def _in_catalog(call):
    """The catalog with those above it, and the database and table that the call names."""
    given = call.params
    account, _, name = given.get("CatalogId", call.account).partition(":")
    resources = ["catalog", *([f"catalog/{name.partition('/')[0]}", f"catalog/{name}"] if name else [])]
    inside = f"{name}/" if name else ""
    if database := given.get("DatabaseName") or given.get("Name"):
        resources.append(f"database/{inside}{database}")
    if "DatabaseName" in given:
        resources.append(f"table/{inside}{database}/{given.get('Name', 'a')}")
    return [f"arn:aws:glue:{call.region}:{account}:{resource}" for resource in resources]


def is_allowed(call, statements):
    if call.name in NEEDS_NO_PERMISSION:
        return True
    patterns = [
        pattern
        for statement in statements
        if statement["Effect"] == "Allow" and action_of(call) in statement["Action"] and _holds(statement, call)
        for pattern in statement["Resource"]
    ]
    return all(_matches(arn, patterns) for arn in resources_of(call))


def allowed_actions(statements):
    return {action for statement in statements if statement["Effect"] == "Allow" for action in statement["Action"]}


def _holds(statement, call):
    condition = statement.get("Condition")
    return not condition or _matches(call.params.get("prefix", ""), condition["StringLike"]["s3:prefix"])


def _matches(text, patterns):
    return any(fnmatchcase(text, pattern) for pattern in patterns)
