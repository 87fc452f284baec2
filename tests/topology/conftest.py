import pytest
import yaml

from clicknet.errors import InputError
from clicknet.plan import make_plan


@pytest.fixture
def plan(load):
    return lambda *arguments, **params: make_plan(load(*arguments, **params))


@pytest.fixture
def errors(plan):
    """The lines of the error that a file gives."""

    def errors(*arguments, **params):
        with pytest.raises(InputError) as caught:
            plan(*arguments, **params)
        return str(caught.value).split("\n")

    return errors


@pytest.fixture
def saved(tmp_path):
    """The document that a topology is saved as."""

    def saved(topology):
        topology.save(tmp_path / "saved.yaml")
        return yaml.safe_load((tmp_path / "saved.yaml").read_bytes())

    return saved


@pytest.fixture
def omitted():
    return lambda topology: [omission.message for omission in topology.omissions]
