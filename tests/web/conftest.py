import pytest

from tests.web.site import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


@pytest.fixture
def serve(machine, site):
    """Starts a daemon with a web config of the given sections."""

    def start(**sections):
        site.write(**sections)
        return machine.serve("--no-benchmark", site.flag)

    return start
