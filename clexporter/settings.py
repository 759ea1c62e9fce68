"""What an operator can choose. Durations are in seconds; cli/flags.py has the flags."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ListenAddress:
    host: str
    """Empty for every address, IPv4 and IPv6."""
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True, slots=True)
class Settings:
    web_listen_address: ListenAddress = ListenAddress("", 19738)
    inventory_interval: float = 60
    inventory_timeout: float = 20
    benchmark_interval: float = 300
    benchmark_timeout: float = 60
    no_benchmark: bool = False
    path_sysfs: str = "/sys"
    log_level: str = "info"
    log_format: str = "logfmt"
    json: bool = False
    device: tuple[str, ...] = ()
