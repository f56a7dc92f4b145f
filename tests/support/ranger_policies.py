"""The policies that a Ranger plug-in downloads: everyone may do everything, and a column tagged PII is masked."""

import json
from zipfile import ZipFile

from bridge.sandbox.downloads import maven_artifact

LIBRARY = "org.apache.ranger:ranger-plugins-common:2.9.0"
_LIBRARY_SHA256 = "0e7426640614810290e2510e89cfe6c42a90497b453c94ff11a0e9a0019e010b"
TAG_SERVICE = "tags"
MASKED_TAG = "PII"
_ACCESS, _MASKING = 0, 1  # Ranger's policy types.


def service_policies(service, kind):
    """Ranger's ServicePolicies JSON for a service of the kind `hive` or `trino`."""
    definition = _definition(kind)
    accesses = [{"type": access["name"], "isAllowed": True} for access in definition["accessTypes"]]
    everyone = [{"groups": ["public"], "accesses": accesses}]
    policies = [
        _policy(number, service, _ACCESS, dict.fromkeys(levels, "*"), policyItems=everyone)
        for number, levels in enumerate(_hierarchies(definition), 2)
    ]
    mask = {
        "groups": ["public"],
        "accesses": [{"type": f"{kind}:select", "isAllowed": True}],
        "dataMaskInfo": {"dataMaskType": f"{kind}:MASK"},
    }
    return {
        "serviceName": service,
        "policyVersion": 1,
        "serviceDef": definition,
        "policies": policies,
        "auditMode": "audit-none",
        "tagPolicies": {
            "serviceName": TAG_SERVICE,
            "policyVersion": 1,
            "serviceDef": _tag_definition(kind),
            "policies": [_policy(1, TAG_SERVICE, _MASKING, {"tag": MASKED_TAG}, dataMaskPolicyItems=[mask])],
            "auditMode": "audit-none",
        },
    }


def _policy(number, service, policy_type, resources, **items):
    return {
        "id": number,
        "name": f"policy {number}",
        "service": service,
        "policyType": policy_type,
        "isEnabled": True,
        "resources": {level: {"values": [value]} for level, value in resources.items()},
        **items,
    }


def _hierarchies(definition):
    """The levels down to each kind of resource, such as ["database", "table"]."""
    paths = {}
    for resource in sorted(definition["resources"], key=lambda resource: resource["level"]):
        paths[resource["name"]] = [*paths.get(resource.get("parent"), []), resource["name"]]
    return paths.values()


def _tag_definition(kind):
    """Admin copies each component's access and mask types into the tag service's definition, with a prefix."""
    component, definition = _definition(kind), _definition("tag")

    def prefixed(item):
        implied = (
            {"impliedGrants": [f"{kind}:{name}" for name in item["impliedGrants"]]} if "impliedGrants" in item else {}
        )
        return {**item, "name": f"{kind}:{item['name']}", **implied}

    masks = {key: [prefixed(item) for item in component["dataMaskDef"][key]] for key in ("accessTypes", "maskTypes")}
    return {
        **definition,
        "accessTypes": [prefixed(access) for access in component["accessTypes"]],
        "dataMaskDef": {**masks, "resources": definition["resources"]},
    }


def _definition(kind):
    with ZipFile(maven_artifact(LIBRARY, _LIBRARY_SHA256)) as jar:
        return json.loads(jar.read(f"service-defs/ranger-servicedef-{kind}.json"))
