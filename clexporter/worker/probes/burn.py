"""Sustained, verified load on the units that draw the most power."""

import statistics
import time
from collections.abc import Callable

from clexporter.model.findings import Burn
from clexporter.model.probe import Figures
from clexporter.model.reading import HARDWARE_THROTTLES, Reading, describe_throttles
from clexporter.worker.probes.quick import floating, tensor
from clexporter.worker.probes.runtime.inconclusive import Inconclusive
from clexporter.worker.probes.runtime.session import Session
from clexporter.worker.probes.runtime.timing import Stopwatch

FALLBACK_LIMIT_CELSIUS = 95

_LAUNCH_SECONDS = 0.04  # long beside the gap between two, and far below a display's watchdog
_STRETCHES = 60
_BLIND_SECONDS = 5
_POWER_RAMP_SECONDS = 2  # the sensor averages over the last second


class GaveOut(Exception):
    """The card cannot bear the load."""


def run(session: Session) -> Figures:
    guard = _Guard()
    test, measure = _hottest_load(session)
    tally = _Tally(test, session.plan.burn_seconds, session.plan.temperature_limit_celsius)
    start, round_trip = time.monotonic(), session.stopwatch.round_trip
    while True:
        session.stopwatch = Stopwatch()  # or it would keep a day's samples
        session.stopwatch.round_trip = round_trip
        rate = measure(_LAUNCH_SECONDS)
        reading = session.read_sensors()
        burn = session.findings.burn = tally.add(time.monotonic() - start, rate, reading)
        session.show_burn(burn)
        guard.check(burn, reading)
        session.checkpoint("")
        if burn.seconds >= session.plan.burn_seconds:
            return {}


def _hottest_load(session: Session) -> tuple[str, Callable[[float], float]]:
    try:
        measure = tensor.prepare(session)
        measure(_LAUNCH_SECONDS)
    except tensor.Unusable:
        return "fp32", lambda launch_seconds: floating.sustain(session, launch_seconds)
    return "tensor", measure


class _Guard:
    def __init__(self) -> None:
        self._was_throttled = False
        self._temperature_read_at = 0.0

    def check(self, burn: Burn, reading: Reading | None) -> None:
        causes = HARDWARE_THROTTLES.intersection((reading and reading.throttles) or ())
        if causes and self._was_throttled:
            raise GaveOut(f"the hardware held its clocks down: {describe_throttles(causes)}")
        self._was_throttled = bool(causes)

        now, limit = burn.temperature_celsius, burn.temperature_limit_celsius
        if reading is None or now is None or limit is None:
            had_sensor = burn.peak_temperature_celsius is not None
            if had_sensor and burn.seconds - self._temperature_read_at > _BLIND_SECONDS:
                raise Inconclusive("the burn stopped, since its temperature sensor fell silent")
            return
        self._temperature_read_at = burn.seconds
        if now >= limit:
            reached = f"it reached {now:.0f} °C, and the limit is {limit:.0f} °C"
            too_hot = now >= (reading.slowdown_temperature_celsius or FALLBACK_LIMIT_CELSIUS)
            raise GaveOut(reached) if too_hot else Inconclusive(reached)


class _Tally:
    def __init__(self, test: str, duration: float, limit: float | None) -> None:
        self._test, self._duration, self._limit = test, duration, limit
        self._stretches: dict[int, tuple[float, int]] = {}
        self._last: Burn | None = None
        self._watts, self._power_readings = 0.0, 0

    def add(self, seconds: float, rate: float, reading: Reading | None) -> Burn:
        index = min(int(_STRETCHES * seconds / self._duration), _STRETCHES - 1)
        total, count = self._stretches.get(index, (0.0, 0))
        self._stretches[index] = total + rate, count + 1
        rates = tuple(total / count for total, count in self._stretches.values())
        late = statistics.fmean(rates[-max(len(rates) // 4, 1) :])
        earlier = self._last or Burn(self._test, 0, (), 0)
        if reading and reading.power_watts is not None and seconds >= _POWER_RAMP_SECONDS:
            self._watts += reading.power_watts
            self._power_readings += 1

        temperature = reading.temperature_celsius if reading else None
        peaks = (each for each in (temperature, earlier.peak_temperature_celsius) if each)
        slowdown = reading.slowdown_temperature_celsius if reading else None
        self._limit = self._limit or slowdown or FALLBACK_LIMIT_CELSIUS
        causes = reading.throttles if reading else None
        self._last = Burn(
            self._test,
            seconds,
            rates,
            sag_ratio=max(1 - late / rates[0], 0),
            temperature_limit_celsius=self._limit,
            temperature_celsius=temperature,
            peak_temperature_celsius=max(peaks, default=None),
            power_watts=reading.power_watts if reading else None,
            mean_power_watts=self._watts / self._power_readings if self._power_readings else None,
            power_limit_watts=reading.power_limit_watts if reading else None,
            throttles=earlier.throttles
            if causes is None
            else causes.union(earlier.throttles or ()),
        )
        return self._last
