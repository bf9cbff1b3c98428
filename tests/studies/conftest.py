import pytest

from instil.report.pictures import Picture


@pytest.fixture(scope="module")
def blank_figures():
    """For tests that never look at a figure. The files are still written."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Picture, "svg", b"<svg/>")
        yield
