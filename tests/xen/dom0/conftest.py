import pytest
from dom0 import domains, shell, traces, until, xl_create


def pytest_collection_modifyitems(items):
    """Timed traffic goes last, when what scripts/test runs beside the emulated machine is over."""
    items.sort(key=lambda item: hasattr(item.function, "is_timed"))


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    # xl leaves a few empty folders in xenstore the first time.
    shell("xl", "destroy", xl_create(tmp_path_factory.mktemp("first"), "first"))
    until(lambda: not domains())
    return traces()


@pytest.fixture(autouse=True)
def nothing_is_left(clean):
    """After every test: no domain, grant, xenstore key, event channel or file."""
    yield
    left = traces()
    for id, *_ in domains().values():
        shell("xl", "destroy", id)
    assert left == clean


@pytest.fixture
def standalone(tmp_path):
    """Starts guests without a lab, and destroys them afterwards."""
    names = []

    def create(name, vifs=(), config=None):
        names.append(name)
        return xl_create(tmp_path, name, vifs, config)

    yield create
    for name in set(names) & domains().keys():
        shell("xl", "destroy", name)
    until(lambda: not domains())
