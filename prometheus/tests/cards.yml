# Faults of cards, and of the drivers behind them.
#
# Run with `promtool test rules`. *ever lists every alert that has fired so far, and *now those that
# are firing. Their value is how many there are, so 1 proves a single page.
rule_files: [../rules.yml]
evaluation_interval: 30s
tests:
  # The card is lost at 11 s, just after a listing saw it. The next starts 60 s later and takes its
  # whole 20 s. It just misses the scrape at 91 s, and the scrape at 121 s just misses an evaluation.
  # The alert fires at 180 s, which is 169 s after the loss.
  - name: a lost card pages in under 3 minutes, with every delay at its worst
    interval: 1s
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="0000:c1:00.0", card="0000:c1:00.0", model="X", reason="absent"}', values: _x121 1 _x29 1}
    promql_expr_test:
      - expr: &ever >-
          count by (alertname, instance, card) (
            count_over_time(ALERTS{alertstate="firing", alertname!="ClexporterNotScraped"}[1d])
          )
        eval_time: 179s
        exp_samples: []
      - expr: &now >-
          count by (alertname, instance, card) (
            ALERTS{alertstate="firing", alertname!="ClexporterNotScraped"}
          )
        eval_time: 180s
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="0000:c1:00.0"}', value: 1}

  - name: a sound card does not alert
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X"}', values: 1x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 20m, exp_samples: []}

  - name: a missing card's page outlasts a failed scrape, and resolves when the card is back
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="absent"}', values: 1x4 stale 1x4 stale}
    promql_expr_test:
      - expr: *now
        eval_time: 5m30s
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="a"}', value: 1}
      - expr: *now
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="a"}', value: 1}
      - {expr: *now, eval_time: 13m, exp_samples: []}

  - name: the partitions of a lost card are one page
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a/0", card="a", model="X", reason="absent"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="a/1", card="a", model="X", reason="absent"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="a"}', value: 1}

  - name: a lost card is not also too few, nor a failure of the sensors
    interval: 1m
    input_series:
      - &a_absent {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="absent"}', values: 1x60}
      - &expects_two {series: 'opencl_devices_expected{instance="h"}', values: 2x60}
      - &has_one {series: 'opencl_devices_present{instance="h"}', values: 1x60}
      - &no_sensors {series: 'clexporter_sensors_up{instance="h"}', values: 0x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="a"}', value: 1}

  - name: a card that was never seen is too few
    interval: 1m
    input_series:
      - *expects_two
      - *has_one
    promql_expr_test:
      - expr: *ever
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ClexporterTooFewCards", instance="h"}', value: 1}

  - name: a shortfall beyond the cards that are named is too few
    interval: 1m
    input_series:
      - *a_absent
      - *expects_two
      - &has_none {series: 'opencl_devices_present{instance="h"}', values: 0x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterTooFewCards", instance="h"}', value: 1}

  - name: enough cards, or cards not yet counted after a boot, are not too few
    interval: 1m
    input_series:
      - *expects_two
      - {series: 'opencl_devices_present{instance="h"}', values: _x10 2x5 3x5}
    promql_expr_test:
      - {expr: *ever, eval_time: 20m, exp_samples: []}

  - name: cards that no driver ever listed are one page
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="unlisted"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="unlisted"}', values: 1x60}
      - *expects_two
      - *has_none
    promql_expr_test:
      - expr: *ever
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ClexporterCardsUnlisted", instance="h"}', value: 1}

  - name: a dead driver is one page, whatever follows from it
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="driver_down"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="driver_down"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="c", card="c", model="X", reason="unlisted"}', values: 1x60}
      - {series: 'opencl_driver_fault{instance="h", driver="acme"}', values: 1x60}
      - *expects_two
      - *has_none
      - *no_sensors
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterDriverDown", instance="h"}', value: 1}

  - name: a driver without a card is no fault
    interval: 1m
    input_series:
      - {series: 'opencl_driver_up{instance="h", driver="mesa"}', values: 0x60}
      - {series: 'opencl_driver_fault{instance="h", driver="mesa"}', values: 0x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 5m, exp_samples: []}

  - name: a wrong result pages at once
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="wrong_result"}', values: 1x60}
    promql_expr_test:
      - expr: *now
        eval_time: 0s
        exp_samples:
          - {labels: '{alertname="ClexporterWrongResult", instance="h", card="a"}', value: 1}
      - expr: *ever
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ClexporterWrongResult", instance="h", card="a"}', value: 1}

  - name: different faults on the partitions of one card are one page
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a/0", card="a", model="X", reason="memory_errors"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="a/1", card="a", model="X", reason="error"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ClexporterMemoryErrors", instance="h", card="a"}', value: 1}

  - name: a card that hangs, then crashes, then errs pages once
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="timeout"}', values: 1x2 stale}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="crash"}', values: _x3 1x2 stale}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="error"}', values: _x6 1x6}
    promql_expr_test:
      - expr: *now
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="ClexporterCardFailed", instance="h", card="a"}', value: 1}
      - expr: *now
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ClexporterCardFailed", instance="h", card="a"}', value: 1}
      - expr: *ever
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ClexporterCardFailed", instance="h", card="a"}', value: 1}

  - name: a card that is throttled or on a narrow link is a warning
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="throttled"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="pcie_link"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterCardDegraded", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterCardDegraded", instance="h", card="b"}', value: 1}

  - name: a moment of throttling does not alert
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="throttled"}', values: _ 1x2 stale}
    promql_expr_test:
      - {expr: *ever, eval_time: 12m, exp_samples: []}

  - name: an idle card that was never probed is a warning
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", unprobed="idle"}', values: 1x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 29m, exp_samples: []}
      - expr: *ever
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="ClexporterIdleButNotProbed", instance="h", card="a"}', value: 1}

  - name: an unprobed card that is busy, or may be, or is idle only between jobs does not alert
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", unprobed="busy"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", unprobed="maybe_busy"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="c", card="c", model="X", unprobed="idle"}', values: 1x20 stale 1x20 stale 1x20}
    promql_expr_test:
      - {expr: *ever, eval_time: 1h, exp_samples: []}

  - name: an unprobed partition adds nothing to its card's fault
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a/0", card="a", model="X", reason="wrong_result"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="a/1", card="a", model="X", unprobed="idle"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterWrongResult", instance="h", card="a"}', value: 1}

  - name: hosts of one name in two clusters stay apart, and alerts keep their targets' labels
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", cluster="east", node="n", reason="absent"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", cluster="west", node="n", reason="absent"}', values: 1x60}
      - {series: 'clexporter_paused{instance="h", cluster="west", node="n"}', values: 1x60}
    promql_expr_test:
      - expr: count by (cluster, node, model, severity) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{cluster="east", node="n", model="X", severity="critical"}', value: 1}

  - name: an old and a new pod that overlap give one page
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", pod="old", driver_version="1", reason="absent"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", pod="new", driver_version="2", reason="absent"}', values: 1x60}
    promql_expr_test:
      - expr: *now
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="a"}', value: 1}

  - name: a card that needs a reset pages, until it has had one
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="reset_required"}', values: 1x4 stale}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X"}', values: _x5 1x10}
    promql_expr_test:
      - expr: *now
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="ClexporterResetRequired", instance="h", card="a"}', value: 1}
      - {expr: *now, eval_time: 8m, exp_samples: []}

  - name: a fault of links, memory, specification or pace is a warning once it has lasted
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="fabric"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="memory_wear"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="c", card="c", model="X", reason="below_spec"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="d", card="d", model="X", reason="straggler"}', values: 1x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 4m, exp_samples: []}
      - expr: *ever
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="ClexporterFabricFault", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterMemoryWear", instance="h", card="b"}', value: 1}
          - {labels: '{alertname="ClexporterBelowSpec", instance="h", card="c"}', value: 1}
          - {labels: '{alertname="ClexporterStraggler", instance="h", card="d"}', value: 1}

  - name: the same faults do not alert if they soon end
    interval: 1m
    input_series:
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="fabric"}', values: 1x2 stale}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="memory_wear"}', values: 1x2 stale}
      - {series: 'opencl_device_verdict_info{instance="h", device="c", card="c", model="X", reason="below_spec"}', values: 1x2 stale}
      - {series: 'opencl_device_verdict_info{instance="h", device="d", card="d", model="X", reason="straggler"}', values: 1x2 stale}
    promql_expr_test:
      - {expr: *ever, eval_time: 12m, exp_samples: []}

  - name: a fabric manager that is down is one page, whatever follows from it
    interval: 1m
    input_series:
      - {series: 'opencl_fabric_manager_up{instance="h"}', values: 0x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="fabric"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="error"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="c", card="c", model="X", reason="driver_down"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="d", card="d", model="X", reason="unlisted"}', values: 1x60}
      - {series: 'opencl_driver_fault{instance="h", driver="nvidia"}', values: 1x60}
      - *expects_two
      - *has_none
    promql_expr_test:
      - expr: *ever
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="ClexporterFabricManagerDown", instance="h"}', value: 1}

  - name: a fabric manager that is down hides no fault of a card's own
    interval: 1m
    input_series:
      - {series: 'opencl_fabric_manager_up{instance="h"}', values: 0x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="wrong_result"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="fabric"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ClexporterFabricManagerDown", instance="h"}', value: 1}
          - {labels: '{alertname="ClexporterWrongResult", instance="h", card="a"}', value: 1}

  - name: a fabric manager that is slow to start does not page
    interval: 1m
    input_series:
      - {series: 'opencl_fabric_manager_up{instance="h"}', values: 0 0 1x10}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="fabric"}', values: 1 1 stale}
    promql_expr_test:
      - {expr: *ever, eval_time: 10m, exp_samples: []}

  - name: a fabric manager that is down does not page while the cards' faults are excused
    interval: 1m
    input_series:
      - {series: 'opencl_fabric_manager_up{instance="h"}', values: 0x10}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X"}', values: 1x10}
    promql_expr_test:
      - {expr: *ever, eval_time: 10m, exp_samples: []}
