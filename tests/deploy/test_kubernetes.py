"""With no cluster: kubectl builds the manifests, they fit Kubernetes's schemas, and Prometheus runs the alerts."""

import re
import subprocess
import time
from contextlib import contextmanager
from itertools import count

import kubernetes_validate
import pytest
import requests
import yaml
from prometheus_client import generate_latest

from bridge.config import parse_config
from bridge.events.metrics import Metrics
from bridge.sandbox.downloads import conda_prefix
from bridge.sandbox.processes import free_port, is_listening
from lambdas.build import CHECKOUT
from tests.docs.pages import shell_lines
from tests.docs.test_mentions import parse
from tests.events.lake import eventually
from tests.support.proxy import Proxy, Reply

FOLDER = CHECKOUT / "kubernetes"
RULES = [rule for group in yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"] for rule in group["rules"]]

pytestmark = pytest.mark.server


def kubectl(*arguments):
    command = [conda_prefix("kubernetes-client", ["kubernetes-client=1.34.3"]) / "bin/kubectl", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env={"KUBECONFIG": "/dev/null"})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def built():
    """By kind."""
    text = kubectl("kustomize", FOLDER)
    return {resource["kind"]: resource for resource in yaml.safe_load_all(text)}


@pytest.fixture(scope="module")
def pods(built):
    job = built["CronJob"]["spec"]["jobTemplate"]
    return {"sync": job["spec"]["template"], "listen": built["Deployment"]["spec"]["template"]}


def test_the_manifests_build_and_fit_the_schemas(built):
    assert built.keys() == {"ServiceAccount", "ConfigMap", "Service", "Deployment", "CronJob"}
    for resource in built.values():
        kubernetes_validate.validate(resource, "1.30", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(built["Service"] | {"spec": {"port": 1}}, "1.30", strict=True)


@pytest.mark.parametrize("command", ["sync", "listen"])
def test_a_pod_runs_its_command_without_privileges_on_a_config_that_loads(built, pods, command, tmp_path):
    pod = pods[command]["spec"]
    (container,) = pod["containers"]
    user, limits = pod["securityContext"], container["securityContext"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    mounted = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
    folder, _, name = next(e["value"] for e in container["env"] if e["name"] == "ATLAS_BRIDGE_CONFIG").rpartition("/")
    (tmp_path / "atlas-password").write_text("from-the-secret")

    parse(container["args"])
    config = parse_config(yaml.safe_load(built["ConfigMap"]["data"][name].replace("/secrets/", f"{tmp_path}/")))

    assert container["args"][0] == command and container["image"].startswith("registry.example.com/")
    assert user["runAsNonRoot"] and f"USER {user['runAsUser']}:" in (CHECKOUT / "Dockerfile").read_text()
    assert limits["readOnlyRootFilesystem"] and not limits["allowPrivilegeEscalation"]
    assert mounted[folder]["configMap"]["name"] == built["ConfigMap"]["metadata"]["name"]
    assert "secret" in mounted["/secrets"] and config.atlas.password.get_secret_value() == "from-the-secret"


def test_the_probes_and_the_service_reach_the_listener(built, pods):
    (container,) = pods["listen"]["spec"]["containers"]
    (port,), service = container["ports"], built["Service"]["spec"]
    http = yaml.safe_load(built["ConfigMap"]["data"]["atlas-bridge.yaml"])["events"]["http"]

    assert http == {"host": "0.0.0.0", "port": port["containerPort"]}
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["httpGet"] == {"path": "/healthz", "port": port["name"]}
    selected = [name for name, pod in pods.items() if service["selector"].items() <= pod["metadata"]["labels"].items()]
    assert (selected, service["ports"][0]["targetPort"]) == (["listen"], port["name"])


def test_scheduled_runs_do_not_overlap(built, pods):
    schedule = built["CronJob"]["spec"]
    hours = int(re.fullmatch(r"\d+ \*/(\d+) \* \* \*", schedule["schedule"])[1])
    longest = schedule["jobTemplate"]["spec"]["activeDeadlineSeconds"]

    assert schedule["concurrencyPolicy"] == "Forbid"
    assert longest + pods["sync"]["spec"]["terminationGracePeriodSeconds"] < hours * 3600


def test_kubectl_knows_each_line_of_the_manual():
    """With --help it checks the options, and contacts no cluster."""
    lines = [line for line in shell_lines(CHECKOUT / "docs/guides/deploy-kubernetes.md") if line.startswith("kubectl")]

    assert lines
    for line in lines:
        words = line.partition(" -- ")[0].split()
        assert "Usage:" in kubectl(*words[1:], "--help")


def test_the_alerts_use_metrics_that_are_served_and_are_in_the_manual():
    served = set(re.findall(r"(?m)^\w+", generate_latest(Metrics().registry).decode()))
    page = (CHECKOUT / "docs/guides/deploy-kubernetes.md").read_text()

    assert set() < {name for rule in RULES for name in re.findall(r"atlas_bridge_\w+", rule["expr"])} <= served
    assert set(re.findall(r"AtlasBridge\w+", page)) == {rule["alert"] for rule in RULES}


@contextmanager
def prometheus(target, folder):
    """It loads the rules and scrapes `target`. Yields a function that gives the namespaces for which a query holds."""
    scrape = {"job_name": "all", "scrape_interval": "500ms", "static_configs": [{"targets": [target]}]}
    config = {"rule_files": [str(FOLDER / "alerts.yaml")], "scrape_configs": [scrape]}
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    program, port = conda_prefix("prometheus", ["prometheus=2.34.0"]) / "bin/prometheus", free_port()

    def holds_for(query):
        reply = requests.get(f"http://127.0.0.1:{port}/api/v1/query", {"query": query})
        return reply.ok and sorted(row["metric"].get("namespace", "") for row in reply.json()["data"]["result"])

    with subprocess.Popen([program, f"--web.listen-address=127.0.0.1:{port}"], cwd=folder) as server:
        try:
            eventually(lambda: is_listening(port))
            yield holds_for
        finally:
            server.kill()


def test_each_alerts_condition_holds_for_its_cause_alone(tmp_path):
    """Each namespace is a deployment in one state."""
    hour, now, scrapes = 3600, time.time(), count()

    def exposition(_):
        rising, lines = next(scrapes), []
        healthy = {"created": 0, "status_last_schedule_time": now - hour, "status_last_successful_time": now}
        healthy |= {"status_active": 0, "event_age_seconds": 2}
        healthy |= {"failures_total": 3, "dead_letters_total": 3, "held_deletes_total": 3}
        states = {
            "healthy": {},
            "running": {"status_last_successful_time": now - 6 * hour, "status_active": 1},
            "failed": {"status_last_successful_time": now - 6 * hour},
            "never": {"status_last_successful_time": None},
            "suspended": {"status_last_schedule_time": now - 15 * hour, "status_last_successful_time": now - 14 * hour},
            "late": {"event_age_seconds": hour},
            "failing": {"failures_total": rising},
            "poisoned": {"dead_letters_total": rising},
            "holding": {"held_deletes_total": rising},
        }
        for state, changes in states.items():
            for name, value in (healthy | changes).items():
                prefix = "atlas_bridge" if name.endswith(("_total", "_seconds")) else "kube_cronjob"
                if value is not None:
                    lines.append(f'{prefix}_{name}{{namespace="{state}",cronjob="atlas-bridge-sync"}} {value}\n')
        return Reply(200, "".join(lines).encode())

    with (
        Proxy("http://127.0.0.1:1", hook=exposition) as target,
        prometheus(target.url.removeprefix("http://"), tmp_path) as holds_for,
    ):
        eventually(lambda: holds_for("count_over_time(up[1m]) > 2"))
        found = {rule["alert"].removeprefix("AtlasBridge"): holds_for(rule["expr"]) for rule in RULES}
        target.hook = lambda _: Reply(503)
        (down,) = (rule["expr"] for rule in RULES if rule["alert"].endswith("ListenerDown"))
        eventually(lambda: holds_for(down))

    assert found == {
        "SyncFailed": ["failed", "never"],
        "NoFullSync": ["never", "suspended"],
        "ListenerDown": [],
        "EventsLate": ["late"],
        "EventsFailing": ["failing"],
        "DeadLetters": ["poisoned"],
        "HeldDeletes": ["holding"],
    }
