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
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", driver_version="2", reason="slow"}', values: 1x20 stale}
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
      - &a_slow {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", driver_version="2", reason="slow"}', values: 1x60}
      - &b_slow {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", driver_version="2", reason="slow"}', values: 1x60}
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
      - *a_slow
      - *b_slow
      - &c_slow {series: 'opencl_device_verdict_info{instance="h", device="c", card="c", model="X", driver_version="2", reason="slow"}', values: 1x60}
      - &d {series: 'opencl_device_verdict_info{instance="h", device="d", card="d", model="X", driver_version="2"}', values: 1x60}
      - &e {series: 'opencl_device_verdict_info{instance="h", device="e", card="e", model="X", driver_version="2"}', values: 1x60}
      - &f {series: 'opencl_device_verdict_info{instance="h", device="f", card="f", model="X", driver_version="2"}', values: 1x60}
      - &g {series: 'opencl_device_verdict_info{instance="h", device="g", card="g", model="X", driver_version="2"}', values: 1x60}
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
      - *a_slow
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", driver_version="2", reason="slow"}', values: _x5 1x30}
      - {series: 'opencl_device_verdict_info{instance="h2", device="c", card="c", model="X", driver_version="2", reason="slow"}', values: _x10 1x30}
      - {series: 'opencl_device_verdict_info{instance="h", device="d", card="d", model="X", driver_version="1"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="e", card="e", model="X", driver_version="1"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="f", card="f", model="X", driver_version="1"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="g", card="g", model="X", driver_version="1"}', values: 1x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ClexporterModelSlow"}', value: 1}

  - name: cards that got a job after one low reading count towards a slow model
    interval: 1m
    input_series:
      - *a_slow
      - *b_slow
      - *c_slow
      - *d
      - {series: 'opencl_benchmark_peer_info{instance="h", device="d", card="d", model="X", driver_version="2", version="1", baseline="missed"}', values: 1x60}
      - *e
      - *f
      - *g
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterModelSlow"}', value: 1}

  - name: throttled cards are not a slow model
    interval: 1m
    input_series:
      - *a_slow
      - *b_slow
      - {series: 'opencl_device_verdict_info{instance="h", device="c", card="c", model="X", driver_version="2", reason="throttled"}', values: 1x60}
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
      - *a_slow
      - *b_slow
      - *c_slow
      - *d
      - &d_peer {series: 'opencl_benchmark_peer_info{instance="h", device="d", card="d", model="X", driver_version="2", version="1"}', values: 1x60}
      - *e
      - &e_peer {series: 'opencl_benchmark_peer_info{instance="h", device="e", card="e", model="X", driver_version="2", version="1"}', values: 1x60}
      - *f
      - *g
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
      - &b_peer {series: 'opencl_benchmark_peer_info{instance="h", device="b", card="b", model="X", driver_version="2", version="1"}', values: 1x60}
      - &b_100 {series: 'opencl_benchmark_operations_per_second{instance="h", device="b", test="fp32"}', values: 100x60}
      - &c_peer {series: 'opencl_benchmark_peer_info{instance="h", device="c", card="c", model="X", driver_version="2", version="1"}', values: 1x60}
      - &c_100 {series: 'opencl_benchmark_operations_per_second{instance="h", device="c", test="fp32"}', values: 100x60}
      - *d_peer
      - &d_100 {series: 'opencl_benchmark_operations_per_second{instance="h", device="d", test="fp32"}', values: 100x60}
      - *e_peer
      - &e_100 {series: 'opencl_benchmark_operations_per_second{instance="h", device="e", test="fp32"}', values: 100x60}
      - &a_met {series: 'opencl_benchmark_peer_info{instance="h", device="a", card="a", model="X", driver_version="2", version="1", baseline="met"}', values: 1x60}
      - &a_88 {series: 'opencl_benchmark_operations_per_second{instance="h", device="a", test="fp32"}', values: 88x60}
      - &a_far_below_peak {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="fp32"}', values: 0.25x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterSlowerThanPeers", instance="h", card="a"}', value: 1}

  - name: an old and a new pod that overlap neither break the comparison nor count twice
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - *a_met
      - *a_88
      - {series: 'opencl_benchmark_peer_info{instance="h", device="b", card="b", model="X", driver_version="2", version="1", pod="new"}', values: 1x60}
    promql_expr_test:
      - expr: sum(peers:opencl_benchmark_peer_info:count)
        eval_time: 35m
        exp_samples:
          - {value: 5}
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterSlowerThanPeers", instance="h", card="a"}', value: 1}

  - name: a card within a tenth of its peers does not alert
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - *a_met
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="a", test="fp32"}', values: 92x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: one freak reading is not slower than its peers
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - &a_missed {series: 'opencl_benchmark_peer_info{instance="h", device="a", card="a", model="X", driver_version="2", version="1", baseline="missed"}', values: 1x60}
      - *a_88
      - *a_far_below_peak
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card without a baseline is not yet slower than its peers
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - &a_learning {series: 'opencl_benchmark_peer_info{instance="h", device="a", card="a", model="X", driver_version="2", version="1", baseline="learning"}', values: 1x60}
      - *a_88
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card with a fault is not also slower than its peers
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", driver_version="2", reason="throttled"}', values: 1x60}
      - *a_met
      - *a_88
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardDegraded", instance="h", card="a"}', value: 1}

  - name: a figure without opencl_benchmark_peer_info, such as a stale one, is not compared
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - *a_88
      - *a_far_below_peak
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a stale figure does not make up the five that a median needs
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_100
      - *a_met
      - *a_88
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card under a lower power limit has no peers
    interval: 1m
    input_series:
      - {series: 'opencl_benchmark_peer_info{instance="h", device="b", card="b", model="X", driver_version="2", version="1", power_limit="700 W"}', values: 1x60}
      - *b_100
      - {series: 'opencl_benchmark_peer_info{instance="h", device="c", card="c", model="X", driver_version="2", version="1", power_limit="700 W"}', values: 1x60}
      - *c_100
      - {series: 'opencl_benchmark_peer_info{instance="h", device="d", card="d", model="X", driver_version="2", version="1", power_limit="700 W"}', values: 1x60}
      - *d_100
      - {series: 'opencl_benchmark_peer_info{instance="h", device="e", card="e", model="X", driver_version="2", version="1", power_limit="700 W"}', values: 1x60}
      - *e_100
      - {series: 'opencl_benchmark_peer_info{instance="h", device="a", card="a", model="X", driver_version="2", version="1", power_limit="300 W", baseline="met"}', values: 1x60}
      - *a_88
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card under another driver has no peers
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - {series: 'opencl_benchmark_peer_info{instance="h", device="a", card="a", model="X", driver_version="3", version="1", baseline="met"}', values: 1x60}
      - *a_88
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card probed by another version of the exporter has no peers
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - {series: 'opencl_benchmark_peer_info{instance="h2", device="a", card="a", model="X", driver_version="2", version="2", baseline="met"}', values: 1x60}
      - {series: 'opencl_benchmark_operations_per_second{instance="h2", device="a", test="fp32"}', values: 88x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: half a card is no peer of whole ones
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - {series: 'opencl_benchmark_peer_info{instance="h", device="a/0", card="a", model="X", driver_version="2", version="1", partitions="2", baseline="met"}', values: 1x60}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="a/0", test="fp32"}', values: 50x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a partition is compared with its like
    interval: 1m
    input_series:
      - {series: 'opencl_benchmark_peer_info{instance="h", device="b/0", card="b", model="X", partitions="2", baseline="met"}', values: 1x60}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="b/0", test="fp32"}', values: 50x60}
      - {series: 'opencl_benchmark_peer_info{instance="h", device="b/1", card="b", model="X", partitions="2", baseline="met"}', values: 1x60}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="b/1", test="fp32"}', values: 50x60}
      - {series: 'opencl_benchmark_peer_info{instance="h", device="c/0", card="c", model="X", partitions="2", baseline="met"}', values: 1x60}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="c/0", test="fp32"}', values: 50x60}
      - {series: 'opencl_benchmark_peer_info{instance="h", device="c/1", card="c", model="X", partitions="2", baseline="met"}', values: 1x60}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="c/1", test="fp32"}', values: 50x60}
      - {series: 'opencl_benchmark_peer_info{instance="h", device="a/1", card="a", model="X", partitions="2", baseline="met"}', values: 1x60}
      - {series: 'opencl_benchmark_operations_per_second{instance="h", device="a/1", test="fp32"}', values: 40x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterSlowerThanPeers", instance="h", card="a"}', value: 1}

  - name: a lone card far below its peak is one warning
    interval: 1m
    input_series:
      - *a_learning
      - *a_far_below_peak
      - &a_slow_memory {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="memory_read"}', values: 0.5x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardBelowPeak", instance="h", card="a"}', value: 1}

  - name: a lone card with slow memory is a warning
    interval: 1m
    input_series:
      - *a_learning
      - *a_slow_memory
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardBelowPeak", instance="h", card="a"}', value: 1}

  - name: a card with power to spare must come nearer its peak
    interval: 1m
    input_series:
      - {series: 'opencl_benchmark_peer_info{instance="h", device="a", card="a", model="X", driver_version="2", version="1", power_limit="300 W", baseline="learning"}', values: 1x60}
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="fp32"}', values: 0.6x60}
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardBelowPeak", instance="h", card="a"}', value: 1}

  - name: a card with a small power budget may be well below its peak
    interval: 1m
    input_series:
      - {series: 'opencl_benchmark_peer_info{instance="h", device="a", card="a", model="X", driver_version="2", version="1", power_limit="299 W", baseline="learning"}', values: 1x60}
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="fp32"}', values: 0.45x60}
      - {series: 'opencl_benchmark_limit_ratio{instance="h", device="a", test="memory_read"}', values: 0.75x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: a card with a fault is not also below its peak
    interval: 1m
    input_series:
      - *a_slow
      - *a_learning
      - *a_far_below_peak
    promql_expr_test:
      - expr: *ever
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="ClexporterCardSlow", instance="h", card="a"}', value: 1}

  - name: one freak reading is not below the peak
    interval: 1m
    input_series:
      - *a_missed
      - *a_far_below_peak
    promql_expr_test:
      - {expr: *ever, eval_time: 35m, exp_samples: []}

  - name: peers that are all below their peak are one warning
    interval: 1m
    input_series:
      - *b_peer
      - *b_100
      - *c_peer
      - *c_100
      - *d_peer
      - *d_100
      - *e_peer
      - *e_100
      - *a_learning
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
