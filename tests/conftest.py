import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
pytest.register_assert_rewrite("helpers")


@pytest.fixture(scope="session", autouse=True)
def compiled_code(tmp_path_factory):
    """One cache for all of pytest's workers, and never the user's own."""
    folder = tmp_path_factory.getbasetemp()
    os.environ["RLTESTBED_CACHE"] = str((folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "compiled")
