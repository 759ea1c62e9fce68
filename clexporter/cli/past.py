"""What `history` and `report` have in common. They read the state, and start no worker."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from clexporter.config.settings import Settings
from clexporter.engine.recorder import Recorder
from clexporter.model.errors import UsageError
from clexporter.model.host import Host
from clexporter.model.observation import Observation
from clexporter.state import database
from clexporter.state.directory import choose_directory
from clexporter.views.terminal.output import explain_state


@contextlib.contextmanager
def stored_past(settings: Settings) -> Iterator[tuple[Host, Path]]:
    """The stored host and its directory. Reading is enough, so a full disk is no obstacle."""
    directory = choose_directory(settings.state_dir)
    path = directory / database.FILE_NAME
    try:
        path.stat()
        recorder = Recorder(directory, settings.path_procfs, None)
        host = recorder.record(Observation(recorder.now()))
        if host.state_unread:
            raise UsageError(f"{host.state_problem}.")
        explain_state(host)
        yield host, directory
    except FileNotFoundError:
        raise UsageError(
            f"nothing is stored in {directory}. Name the daemon's directory with --state.dir."
        ) from None
    except BrokenPipeError:
        raise
    except database.FAILURES as error:
        raise UsageError(f"{database.explain(path, error)}.") from None
