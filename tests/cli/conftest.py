import pytest


@pytest.fixture(autouse=True)
def own_labs(run_dir):
    """No test sees the developer's labs."""
