"""`clexporter config`."""

from clexporter.config.policy_file import find_file, read_file
from clexporter.config.settings import DEFAULT_CONFIG_FILE, Settings


def run(settings: Settings) -> int:
    if path := find_file(settings):
        read_file(path)
        print(f"{path} is good.")
    else:
        print(f"There is no {DEFAULT_CONFIG_FILE}, so the defaults apply.")
    return 0
