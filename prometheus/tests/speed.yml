# Cards that are slower than they were, than their peers, or than their peak.
#
# Run with `promtool test rules`. *ever lists every alert that has fired so far, and *now those that
# are firing. Their value is how many there are, so 1 proves a single page.
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: a card that slows is a warning, until it recovers
    interval: 1m
    input_series:
      - &a {series: 'opencl_device_info{instance="h", device="a", model="X", driver_version="2"}', values: 1x60}
      - {series: 'opencl_device_fault{instance="h", device="a", reason="slow"}', values: 1x20 0x10}
    promql_expr_test:
      - expr: &now >-
          count by (alertname, instance, card) (
            ALERTS{alertstate="firing", alertname!="ClexporterNotScraped"}
          )
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="a"}', value: 1}
      - {expr: *now, eval_time: 25m, exp_samples: []}

  - name: two slow cards are not a slow model
    interval: 1m
    input_series:
      - *a
      - &b {series: 'opencl_device_info{instance="h", device="b", model="X", driver_version="2"}', values: 1x60}
      - &a_slow {series: 'opencl_device_fault{instance="h", device="a", reason="slow"}', values: 1x60}
      - &b_slow {series: 'opencl_device_fault{instance="h", device="b", reason="slow"}', values: 1x60}
    promql_expr_test:
      - expr: &ever >-
          count by (alertname, instance, card) (
            count_over_time(ALERTS{alertstate="firing", alertname!="ClexporterNotScraped"}[1d])
          )
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="b"}', value: 1}

  - name: three slow cards among many that are busy are not a slow model
    interval: 1m
    input_series:
      - *a
      - *b
      - &c {series: 'opencl_device_info{instance="h", device="c", model="X", driver_version="2"}', values: 1x60}
      - &d {series: 'opencl_device_info{instance="h", device="d", model="X", driver_version="2"}', values: 1x60}
      - &e {series: 'opencl_device_info{instance="h", device="e", model="X", driver_version="2"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h", device="f", model="X", driver_version="2"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h", device="g", model="X", driver_version="2"}', values: 1x60}
      - *a_slow
      - *b_slow
      - &c_slow {series: 'opencl_device_fault{instance="h", device="c", reason="slow"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="b"}', value: 1}
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="c"}', value: 1}

  - name: a model that slows card by card under a new driver is one warning
    interval: 1m
    input_series:
      - *a
      - *b
      - {series: 'opencl_device_info{instance="h2", device="c", model="X", driver_version="2"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h", device="d", model="X", driver_version="1"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h", device="e", model="X", driver_version="1"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h", device="f", model="X", driver_version="1"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h", device="g", model="X", driver_version="1"}', values: 1x60}
      - *a_slow
      - {series: 'opencl_device_fault{instance="h", device="b", reason="slow"}', values: 0x4 1x30}
      - {series: 'opencl_device_fault{instance="h2", device="c", reason="slow"}', values: 0x9 1x30}
    promql_expr_test:
      - expr: *ever
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ClexporterModelSlow"}', value: 1}

  - name: cards that got a job after one low reading count towards a slow model
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - *d
      - *e
      - {series: 'opencl_device_info{instance="h", device="f", model="X", driver_version="2"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h", device="g", model="X", driver_version="2"}', values: 1x60}
      - *a_slow
      - *b_slow
      - *c_slow
      - &exporter {series: 'clexporter_build_info{instance="h", version="1"}', values: 1x60}
      - &d_comparable {series: 'opencl_benchmark_comparable{instance="h", device="d"}', values: 1x60}
      - {series: 'opencl_benchmark_baseline_ratio{instance="h", device="d", test="fp32"}', values: 0.9x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterModelSlow"}', value: 1}

  - name: throttled cards are not a slow model
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - *a_slow
      - *b_slow
      - *c_slow
      - {series: 'opencl_device_fault{instance="h", device="c", reason="throttled"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="b"}', value: 1}
          - {labels: '{alertname="ClexporterCardDegraded", instance="h", card="c"}', value: 1}

  - name: three slow cards among many that are sound are not a slow model
    interval: 1m
    input_series:
      - *a
      - *b
      - *c
      - *d
      - *e
      - {series: 'opencl_device_info{instance="h", device="f", model="X", driver_version="2"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h", device="g", model="X", driver_version="2"}', values: 1x60}
      - *a_slow
      - *b_slow
      - *c_slow
      - *exporter
      - *d_comparable
      - &e_comparable {series: 'opencl_benchmark_comparable{instance="h", device="e"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="b"}', value: 1}
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="c"}', value: 1}

  - name: a card that was always slower than its peers is one warning
    interval: 1m
    input_series:
      - *exporter
      - *b
      - &b_comparable {series: 'opencl_benchmark_comparable{instance="h", device="b"}', values: 1x60}
      - &b_100 {series: 'opencl_benchmark_operations_per_second{instance="h", device="b", test="fp32"}', values: 100x60}
      - *c
      - &c_comparable {series: 'opencl_benchmark_comparable{instance="h", device="c"}', values: 1x60}
      - &c_100 {series: 'opencl_benchmark_operations_per_second{instance="h", device="c", test="fp32"}', values: 100x60}
      - *d
      - *d_comparable
      - &d_100 {series: 'opencl_benchmark_operations_per_second{instance="h", device="d", test="fp32"}', values: 100x60}
      - *e
      - *e_comparable
      - &e_100 {series: 'opencl_benchmark_operations_per_second{instance="h", device="e", test="fp32"}', values: 100x60}
      - *a
      - &a_comparable {series: 'opencl_benchmark_comparable{instance="h", device="a"}', values: 1x60}
      - &a_88 {series: 'opencl_benchmark_operations_per_second{instance="h", device="a", test="fp32"}', values: 88x60}
      - &a_steady {series: 'opencl_benchmark_baseline_ratio{instance="h", device="a", test="fp32"}', values: 1x60}
      - &a_far_below_peak {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="fp32"}', values: 0.25x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterSlowerThanPeers", instance="h", card="a"}', value: 1}

  - name: a card within a tenth of its peers does not alert
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - *a
      - *a_comparable
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="a", test="fp32"}', values: 92x60}
      - *a_steady
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: one freak reading is not slower than its peers
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - *a
      - *a_comparable
      - *a_88
      - {series: 'opencl_benchmark_baseline_ratio{instance="h", device="a", test="fp32"}', values: 0.88x60}
      - *a_far_below_peak
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card without a baseline is not yet slower than its peers
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - *a
      - *a_comparable
      - *a_88
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card with a fault is not also slower than its peers
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - *a
      - *a_comparable
      - *a_88
      - *a_steady
      - {series: 'opencl_device_fault{instance="h", device="a", reason="throttled"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardDegraded", instance="h", card="a"}', value: 1}

  - name: a stale figure is not compared
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - *a
      - {series: 'opencl_benchmark_comparable{instance="h", device="a"}', values: 0x60}
      - *a_88
      - *a_steady
      - *a_far_below_peak
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a stale figure does not make up the five that a median needs
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_100
      - {series: 'opencl_benchmark_comparable{instance="h", device="e"}', values: 0x60}
      - *a
      - *a_comparable
      - *a_88
      - *a_steady
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card under a lower power limit has no peers
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - *a
      - *a_comparable
      - *a_88
      - *a_steady
      - {series: 'opencl_device_power_limit_watts{instance="h", device="a"}', values: 300x60}
      - {series: 'opencl_device_power_limit_watts{instance="h", device="b"}', values: 700x60}
      - {series: 'opencl_device_power_limit_watts{instance="h", device="c"}', values: 700x60}
      - {series: 'opencl_device_power_limit_watts{instance="h", device="d"}', values: 700x60}
      - {series: 'opencl_device_power_limit_watts{instance="h", device="e"}', values: 700x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card under another driver has no peers
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - {series: 'opencl_device_info{instance="h", device="a", model="X", driver_version="3"}', values: 1x60}
      - *a_comparable
      - *a_88
      - *a_steady
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card probed by another version of the exporter has no peers
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - {series: 'clexporter_build_info{instance="h2", version="2"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h2", device="a", model="X", driver_version="2"}', values: 1x60}
      - {series: 'opencl_benchmark_comparable{instance="h2", device="a"}', values: 1x60}
      - {series: 'opencl_benchmark_operations_per_second{instance="h2", device="a", test="fp32"}', values: 88x60}
      - {series: 'opencl_benchmark_baseline_ratio{instance="h2", device="a", test="fp32"}', values: 1x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: half a card is no peer of whole ones
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - {series: 'opencl_device_info{instance="h", device="a/0", model="X", driver_version="2"}', values: 1x60}
      - {series: 'opencl_device_info{instance="h", device="a/1", model="X", driver_version="2"}', values: 1x60}
      - {series: 'opencl_benchmark_comparable{instance="h", device="a/0"}', values: 1x60}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="a/0", test="fp32"}', values: 50x60}
      - {series: 'opencl_benchmark_baseline_ratio{instance="h", device="a/0", test="fp32"}', values: 1x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a partition is compared with its like, but only under its card's power limit
    interval: 1m
    input_series:
      - {series: 'opencl_device_info{instance="h", device="b/0", model="X", driver_version="2"}', values: 1x70}
      - {series: 'opencl_benchmark_comparable{instance="h", device="b/0"}', values: 1x70}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="b/0", test="fp32"}', values: 50x70}
      - {series: 'opencl_device_info{instance="h", device="b/1", model="X", driver_version="2"}', values: 1x70}
      - {series: 'opencl_benchmark_comparable{instance="h", device="b/1"}', values: 1x70}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="b/1", test="fp32"}', values: 50x70}
      - {series: 'opencl_device_info{instance="h", device="b/2", model="X", driver_version="2"}', values: 1x70}
      - {series: 'opencl_benchmark_comparable{instance="h", device="b/2"}', values: 1x70}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="b/2", test="fp32"}', values: 50x70}
      - {series: 'opencl_device_info{instance="h", device="c/0", model="X", driver_version="2"}', values: 1x70}
      - {series: 'opencl_benchmark_comparable{instance="h", device="c/0"}', values: 1x70}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="c/0", test="fp32"}', values: 50x70}
      - {series: 'opencl_device_info{instance="h", device="c/1", model="X", driver_version="2"}', values: 1x70}
      - {series: 'opencl_benchmark_comparable{instance="h", device="c/1"}', values: 1x70}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="c/1", test="fp32"}', values: 50x70}
      - {series: 'opencl_device_info{instance="h", device="c/2", model="X", driver_version="2"}', values: 1x70}
      - {series: 'opencl_device_info{instance="h", device="a/0", model="X", driver_version="2"}', values: 1x70}
      - {series: 'opencl_device_info{instance="h", device="a/2", model="X", driver_version="2"}', values: 1x70}
      - {series: 'opencl_device_info{instance="h", device="a/1", model="X", driver_version="2"}', values: 1x70}
      - {series: 'opencl_benchmark_comparable{instance="h", device="a/1"}', values: 1x70}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="a/1", test="fp32"}', values: 40x70}
      - {series: 'opencl_benchmark_baseline_ratio{instance="h", device="a/1", test="fp32"}', values: 1x70}
      - {series: 'clexporter_build_info{instance="h", version="1"}', values: 1x70}
      - {series: 'opencl_device_power_limit_watts{instance="h", device="b/0"}', values: 700x70}
      - {series: 'opencl_device_power_limit_watts{instance="h", device="c/0"}', values: 700x70}
      - {series: 'opencl_device_power_limit_watts{instance="h", device="a/0"}', values: 300x35 700x35}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}
      - expr: *ever
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="ClexporterSlowerThanPeers", instance="h", card="a"}', value: 1}

  - name: a CPU is not compared
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - {series: 'opencl_device_info{instance="h", device="a", model="X", driver_version="2", device_type="cpu"}', values: 1x60}
      - *a_comparable
      - *a_88
      - *a_steady
      - *a_far_below_peak
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a paused host is not compared
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - *a
      - *a_comparable
      - *a_88
      - *a_steady
      - {series: 'clexporter_paused{instance="h"}', values: 1x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a lone card far below its peak is one warning
    interval: 1m
    input_series:
      - *exporter
      - *a
      - *a_comparable
      - *a_far_below_peak
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="memory_read"}', values: 0.5x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardBelowPeak", instance="h", card="a"}', value: 1}

  - name: a lone card with slow memory is a warning
    interval: 1m
    input_series:
      - *exporter
      - *a
      - *a_comparable
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="memory_read"}', values: 0.5x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardBelowPeak", instance="h", card="a"}', value: 1}

  - name: a card with power to spare must come nearer its peak
    interval: 1m
    input_series:
      - *exporter
      - *a
      - *a_comparable
      - {series: 'opencl_device_power_limit_watts{instance="h", device="a"}', values: 300x60}
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="fp32"}', values: 0.6x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardBelowPeak", instance="h", card="a"}', value: 1}

  - name: a card with a small power budget may be well below its peak
    interval: 1m
    input_series:
      - *exporter
      - *a
      - *a_comparable
      - {series: 'opencl_device_power_limit_watts{instance="h", device="a"}', values: 299x60}
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="fp32"}', values: 0.45x60}
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="memory_read"}', values: 0.75x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card with a fault is not also below its peak
    interval: 1m
    input_series:
      - *exporter
      - *a
      - *a_comparable
      - *a_far_below_peak
      - *a_slow
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="a"}', value: 1}

  - name: one freak reading is not below the peak
    interval: 1m
    input_series:
      - *exporter
      - *a
      - *a_comparable
      - *a_far_below_peak
      - {series: 'opencl_benchmark_baseline_ratio{instance="h", device="a", test="fp32"}', values: 0.26x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: peers that are all below their peak are one warning
    interval: 1m
    input_series:
      - *exporter
      - *b
      - *b_comparable
      - *b_100
      - *c
      - *c_comparable
      - *c_100
      - *d
      - *d_comparable
      - *d_100
      - *e
      - *e_comparable
      - *e_100
      - *a
      - *a_comparable
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="a", test="fp32"}', values: 100x60}
      - *a_far_below_peak
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="b", test="fp32"}', values: 0.25x60}
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="c", test="fp32"}', values: 0.25x60}
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="d", test="fp32"}', values: 0.25x60}
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="e", test="fp32"}', values: 0.25x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterModelBelowPeak"}', value: 1}
