"""Runs the tests of suite.py once for each module in worlds/, with that module's `world` fixture."""

import os

import pytest

pytest.register_assert_rewrite("tests.behaviour.suite")


class WorldModule(pytest.Module):
    def _getobj(self):
        from tests.behaviour import suite

        module = super()._getobj()
        vars(module).update({name: value for name, value in vars(suite).items() if name.startswith("test_")})
        return module


def pytest_collect_file(file_path, parent):
    is_world = file_path.parent.name == "worlds" and file_path.suffix == ".py" and not file_path.name.startswith("_")
    if is_world and not parent.session.isinitpath(file_path):
        return WorldModule.from_parent(parent, path=file_path)
    return None


def pytest_pycollect_makemodule(module_path, parent):
    return WorldModule.from_parent(parent, path=module_path) if module_path.parent.name == "worlds" else None


# `make roles` names every role that the manual offers.
@pytest.fixture(params=os.environ.get("BEHAVIOUR_ROLES", "iam").split(","))
def aws_role(request, aws):
    aws.use_role(request.param)
    with aws.checking_replies():
        yield request.param
