import itertools

import numpy as np

from clexporter.worker.probes.full_width import checksum

RESULTS = np.random.default_rng(1).integers(0, 1 << 32, (1, 64), np.uint32)
ROWS = np.arange(64)


def test_same_wrong_bit_in_two_results_does_not_cancel():
    pairs = np.array(list(itertools.combinations(ROWS, 2)))
    for bit in range(32):
        spoilt = np.repeat(RESULTS, len(pairs), axis=0)
        spoilt[np.arange(len(pairs))[:, None], pairs] ^= np.uint32(1 << bit)
        assert checksum.lane_sums(RESULTS, ROWS, 7) not in checksum.lane_sums(spoilt, ROWS, 7)


def test_results_in_the_wrong_rows_change_the_sum():
    assert checksum.lane_sums(RESULTS, ROWS, 7) != checksum.lane_sums(RESULTS[:, ::-1], ROWS, 7)


def test_top_bit_of_a_checksum_counts_even_if_it_is_wrong_in_every_lane():
    assert len(set(checksum.group_sums(np.uint32([5, 5 + (1 << 31)]), 256))) == 2


def test_result_is_recovered_from_the_checksum_of_one_row():
    results = RESULTS.reshape(8, 8)
    sums = checksum.lane_sums(results, np.array([3]), 2**32 - 1)
    assert checksum.results_behind(sums, 3, 2**32 - 1).tolist() == results[:, 3].tolist()
