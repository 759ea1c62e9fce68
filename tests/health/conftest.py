import pytest

from tests.health.values import A, Story, device


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def healthy(story):
    """One card, with a baseline."""
    story.lists(device(A))
    story.probes(times=10)
    return story
