"""Generates grafana/dashboards/. Run it with `python -m scripts.generate`."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana.generator import device, fleet

DIRECTORY = Path(__file__).parent.parent / "dashboards"


def files() -> dict[Path, str]:
    dashboards = {"fleet": fleet.dashboard(), "device": device.dashboard()}
    return {
        DIRECTORY / f"{name}.json": json.dumps(each, cls=JSONEncoder, indent=2) + "\n"
        for name, each in dashboards.items()
    }
