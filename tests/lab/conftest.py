import pytest


@pytest.fixture(autouse=True)
def own_folder_of_labs(run_dir):
    """Also for the tests that make a `Lab` themselves."""
