import numpy as np

from clexporter.daemon.marks import MarkSchedule


def marks_seen(start, end, interval=900):
    schedule = MarkSchedule(interval)
    ticks = np.arange(start, end, schedule.tick_seconds).tolist()
    return [(mark, mark - now) for now in ticks if (mark := schedule.due(now))]


def test_hosts_that_start_at_different_times_share_their_marks():
    for start in (1_800_000_000.1, 1_800_000_433.37):
        seen = marks_seen(start, 1_800_002_000)
        assert [mark for mark, _ in seen] == [1_800_000_900, 1_800_001_800]
        assert all(9.4 < lead <= 10 for _, lead in seen)


def test_short_interval_misses_no_mark():
    assert [mark for mark, _ in marks_seen(100.1, 104.1, interval=1)] == [101, 102, 103, 104]


def test_jump_of_the_clock_makes_up_for_nothing_and_stops_nothing():
    schedule = MarkSchedule(900)
    assert [schedule.due(now) for now in (895, 896, 90_001, 90_895, 1795)] == [
        900,
        None,
        None,
        90_900,
        1800,
    ]
