"""The zip's bytes. test_terraform_aws.py runs it."""

import importlib.util
import re
import shutil
import subprocess
import zipfile

import pytest

from lambdas.build import CHECKOUT, PLATFORMS, main
from tests.deploy.runtime import ARCHITECTURE, build_zip

pytestmark = pytest.mark.server

ELF_MACHINES = {"x86_64": b"\x3e\x00", "arm64": b"\xb7\x00"}


@pytest.fixture(scope="module")
def files(lambda_zip):
    return contents(lambda_zip)


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def machines(files):
    return {content[18:20] for content in files.values() if content.startswith(b"\x7fELF")}


def test_another_checkout_gives_the_same_bytes(lambda_zip, files, target_python, tmp_path):
    checkout = tmp_path / "else where"
    for package in ("bridge", "lambdas"):
        shutil.copytree(CHECKOUT / package, checkout / package, copy_function=shutil.copyfile)
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copyfile(CHECKOUT / name, checkout / name)
    again = build_zip(target_python, tmp_path, checkout=checkout)
    assert [name for name, content in contents(again).items() if files.get(name) != content] == []
    assert again.read_bytes() == lambda_zip.read_bytes()


def test_every_package_is_at_its_pin(files):
    pins = set(re.findall(r"^(\S+)==(\S+)", (CHECKOUT / "constraints.txt").read_text(), re.MULTILINE))
    found = (re.fullmatch(r"(\w+)-(.+)\.dist-info/METADATA", name) for name in files)
    installed = {(match[1].lower().replace("_", "-"), match[2]) for match in found if match}
    assert {"botocore", "sqlglot", "aws-lambda-powertools"} <= dict(installed).keys()
    assert installed <= pins


def test_every_module_has_bytecode_that_the_runtime_takes_unchecked(files, target_python):
    script = "import importlib.util as u, sys; print(u.MAGIC_NUMBER.hex(), sys.implementation.cache_tag)"
    magic, tag = subprocess.check_output([target_python[0], "-c", script], text=True).split()
    compiled = [importlib.util.cache_from_source(name) for name in files if name.endswith(".py")]
    headers = {files[re.sub(r"cpython-\d+", tag, name)][:8] for name in compiled}
    assert headers == {bytes.fromhex(magic) + b"\x01\0\0\0"}
    assert machines(files) == {ELF_MACHINES[ARCHITECTURE]}


def test_it_holds_only_what_the_function_needs(files, lambda_zip):
    unwanted = ("bridge/sandbox/", "bridge/cli/", "moto/", "google/", "rich/", "pygments/", "botocore/data/ec2/")
    assert [name for name in files if name.startswith(unwanted)] == []
    services = {name.split("/")[2] for name in files if name.startswith("botocore/data/")}
    assert {
        "athena",
        "glue",
        "lakeformation",
        "s3",
        "s3tables",
        "secretsmanager",
        "sns",
        "sqs",
        "ssm",
        "sts",
    } <= services
    assert lambda_zip.stat().st_size < 20 * 2**20


def test_the_other_architecture_with_an_extra_and_a_file(target_python, tmp_path):
    (other,) = PLATFORMS.keys() - {ARCHITECTURE}
    (tmp_path / "ca.pem").write_text("a certificate")
    built = build_zip(
        target_python, tmp_path, f"--architecture={other}", "--extra=redis", f"--include={tmp_path}/ca.pem"
    )
    files = contents(built)
    assert built.name == f"atlas-bridge-python3.13-{other}.zip"
    assert machines(files) == {ELF_MACHINES[other]}
    assert "redis/__init__.py" in files
    assert files["ca.pem"] == b"a certificate"


@pytest.mark.parametrize(("option", "cause"), [("--include=no.pem", "no file no.pem"), ("--extra=bigqery", "bigqery")])
def test_a_mistake_is_named_and_leaves_no_zip(option, cause, tmp_path, capfd):
    with pytest.raises(SystemExit) as stopped:
        main([option, f"--output={tmp_path}"])
    assert cause in str(stopped.value) + capfd.readouterr().err
    assert list(tmp_path.iterdir()) == []
