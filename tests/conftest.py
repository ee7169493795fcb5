import os
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.daemons import Site

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Several tests share each core, and the idle threads of torch and of BLAS would spin on it.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"

LONGEST = ("test_training.py", "test_inbox.py", "test_faults.py")


def pytest_collection_modifyitems(items):
    """Started last, one of these would leave the other cores idle."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


@pytest.fixture(scope="session", autouse=True)
def apart_from_the_user():
    """No test may read the user's own config, models or store."""
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        for name in ("CONFIG", "DATA", "STATE"):
            patch.setenv(f"XDG_{name}_HOME", os.path.join(home, name))
        patch.setenv("HEARSAY_CONFIG", os.devnull)
        yield


@pytest.fixture(scope="session")
def engine(apart_from_the_user):
    from hearsay_engine import Engine

    return Engine()


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as made:
        yield made


@pytest.fixture
def running(site):
    site.start()
    return site


@pytest.fixture(autouse=True)
def without_lazy_modules():
    """Hypothesis looks into every loaded module, and SpeechBrain's lazy ones raise when touched."""
    for name, module in list(sys.modules.items()):
        if type(module).__module__.startswith("speechbrain"):
            del sys.modules[name]
