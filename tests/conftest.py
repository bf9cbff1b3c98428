import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # Tests run in parallel, and their libraries' threads would only wait for each other.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # The libraries make a million objects, which each full collection would search again.
    gc.set_threshold(200_000)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data that INSTIL_DATA names."""
    folder = os.environ.get("INSTIL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("the public data is absent: set INSTIL_DATA to its folder")
    return Path(folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI a skip is a failure. {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def seeded_torch():
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
