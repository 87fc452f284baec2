import pytest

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
