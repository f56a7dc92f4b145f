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
        case "glue", "GetDatabases" | "GetConnections":
            return [f"{here}catalog"]
        case "glue", "GetDatabase":
            return [f"{here}catalog", f"{here}database/{given['Name']}"]
        case "glue", "GetTable" | "GetTables":
            database = given["DatabaseName"]
            return [f"{here}catalog", f"{here}database/{database}", f"{here}table/{database}/{given.get('Name', 'a')}"]
        case "glue", "GetTags":
            return [given["ResourceArn"]]
        case "glue", "GetJob":
            return [f"{here}job/{given['JobName']}"]
        case "athena", "ListQueryExecutions" | "BatchGetQueryExecution":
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
