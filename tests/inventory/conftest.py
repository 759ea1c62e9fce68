from tests.health.conftest import healthy, story  # noqa: F401 - pytest finds fixtures by name
