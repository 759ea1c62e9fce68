"""Every command and flag. The parser, the environment variables and the docs come from here."""

from collections.abc import Callable
from dataclasses import dataclass

from clexporter.cli import values
from clexporter.model.duration import format_duration, parse_duration
from clexporter.settings import Settings

ENVIRONMENT_PREFIX = "CLEXPORTER_"

COMMANDS = {
    "serve": "run the daemon (the default)",
    "devices": "list the devices once",
    "check": "probe now and print the verdict",
}
_EVERYWHERE = " ".join(COMMANDS)


@dataclass(frozen=True)
class Flag:
    name: str
    commands: str
    metavar: str
    """Empty for a switch."""
    parse: Callable[[str], object]
    help: str

    @property
    def setting(self) -> str:
        return self.name.removeprefix("--").replace(".", "_").replace("-", "_")

    @property
    def variable(self) -> str:
        return ENVIRONMENT_PREFIX + self.setting.upper()

    @property
    def default(self) -> str:
        value = getattr(Settings(), self.setting)
        if not value:
            return ""
        return format_duration(value) if self.parse is parse_duration else str(value)

    def is_for(self, command: str) -> bool:
        return command in self.commands.split()


FLAGS = (
    Flag(
        "--web.listen-address",
        "serve",
        "ADDRESS",
        values.listen_address,
        "where to serve, such as 127.0.0.1:19738 or [::1]:19738",
    ),
    Flag(
        "--web.config.file",
        "serve",
        "PATH",
        values.path,
        "TLS and basic authentication, in the format of the Prometheus exporter toolkit",
    ),
    Flag("--inventory.interval", "serve", "DURATION", parse_duration, "time between listings"),
    Flag(
        "--inventory.timeout",
        "serve devices check",
        "DURATION",
        parse_duration,
        "how long a driver may take to list its devices",
    ),
    Flag(
        "--benchmark.interval",
        "serve",
        "DURATION",
        parse_duration,
        "time between a device's probes, give or take a tenth; the first is at start-up",
    ),
    Flag(
        "--benchmark.timeout",
        "serve check",
        "DURATION",
        parse_duration,
        "how long one device's probe may take",
    ),
    Flag("--no-benchmark", "serve", "", values.boolean, "never create an OpenCL context"),
    Flag(
        "--device",
        "check",
        "ID",
        values.device_ids,
        "probe only this device; repeat it, or separate IDs with commas",
    ),
    Flag("--json", "devices check", "", values.boolean, "print JSON"),
    Flag("--path.sysfs", "serve devices check", "PATH", values.path, "where sysfs is mounted"),
    Flag(
        "--log.level",
        _EVERYWHERE,
        "LEVEL",
        values.one_of("debug", "info", "warn", "error", warning="warn"),
        "debug, info, warn or error",
    ),
    Flag("--log.format", _EVERYWHERE, "FORMAT", values.one_of("logfmt", "json"), "logfmt or json"),
)
