import gc
import os

import pytest
from hypothesis import HealthCheck, settings

# Both spare time: idle BLAS threads spin on the other worker's core, and collections would visit all that is imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(100_000)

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
