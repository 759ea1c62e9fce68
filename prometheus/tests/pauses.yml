# Pauses, of a host and of one card.
#
# Run with `promtool test rules`. *ever lists every alert that has fired so far, and *now those that
# are firing. Their value is how many there are, so 1 proves a single page.
rule_files: [../rules.yml]
evaluation_interval: 1m
tests:
  - name: nothing starts during a pause, and what is left alerts after it
    interval: 1m
    input_series:
      - {series: 'clexporter_paused{instance="h"}', values: 1x35 0x10}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", unprobed="idle"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="wrong_result"}', values: 1x60}
      - {series: 'opencl_driver_fault{instance="h", driver="acme"}', values: 1x15 0x40}
      - {series: 'opencl_devices_expected{instance="h"}', values: 2x60}
      - {series: 'opencl_devices_present{instance="h"}', values: 0x35 2x10}
      - {series: 'clexporter_sensors_up{instance="h"}', values: 0x60}
      - {series: 'clexporter_state_persistent{instance="h"}', values: 0x60}
      - {series: 'clexporter_source_up{instance="h", source="kernel_log"}', values: 0x60}
    promql_expr_test:
      - expr: &ever >-
          count by (alertname, instance, card) (
            count_over_time(ALERTS{alertstate="firing", alertname!="ClexporterNotScraped"}[30d])
          )
        eval_time: 35m
        exp_samples: []
      - expr: *ever
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="ClexporterWrongResult", instance="h", card="b"}', value: 1}

  - name: alerts that were firing stay through a pause, and resolve after it if they are cured
    interval: 1m
    input_series:
      - {series: 'clexporter_paused{instance="h"}', values: 0x4 1x24 0x10}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="absent"}', values: 1x19 stale}
      - {series: 'opencl_driver_fault{instance="h", driver="acme"}', values: 1x19 0x20}
    promql_expr_test:
      - expr: &now >-
          count by (alertname, instance, card) (
            ALERTS{alertstate="firing", alertname!="ClexporterNotScraped"}
          )
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterDriverDown", instance="h"}', value: 1}
      - expr: *now
        eval_time: 29m
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterDriverDown", instance="h"}', value: 1}
      - {expr: *now, eval_time: 33m, exp_samples: []}
      - expr: *ever
        eval_time: 33m
        exp_samples:
          - {labels: '{alertname="ClexporterCardMissing", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterDriverDown", instance="h"}', value: 1}

  - name: an alert that was still waiting does not fire in a pause
    interval: 1m
    input_series:
      - {series: 'clexporter_paused{instance="h"}', values: 0x2 1x30}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="pcie_link"}', values: 1x60}
    promql_expr_test:
      - {expr: *ever, eval_time: 20m, exp_samples: []}

  - name: a worse fault waits for the end of the pause, and the first alert stays until then
    interval: 1m
    input_series:
      - {series: 'clexporter_paused{instance="h"}', values: 0x7 1x12 0x10}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="xid"}', values: 1x10 stale}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="reset_required"}', values: _x11 1x20}
    promql_expr_test:
      - expr: *now
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterCardDegraded", instance="h", card="a"}', value: 1}
      - expr: *now
        eval_time: 28m
        exp_samples:
          - {labels: '{alertname="ClexporterResetRequired", instance="h", card="a"}', value: 1}

  - name: an alert stays while its paused host reboots
    interval: 1m
    input_series:
      - {series: 'up{instance="h", job="clexporter"}', values: 1x5 0x14 1x10}
      - {series: 'clexporter_paused{instance="h"}', values: 0x2 1x2 stale _x14 1x10}
      - {series: 'opencl_device_verdict_info{instance="h", device="a", card="a", model="X", reason="reset_required"}', values: 1x5 stale _x14 1x10}
    promql_expr_test:
      - expr: *now
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="ClexporterResetRequired", instance="h", card="a"}', value: 1}
      - expr: *now
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ClexporterResetRequired", instance="h", card="a"}', value: 1}
      - expr: *ever
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ClexporterResetRequired", instance="h", card="a"}', value: 1}

  - name: a host that was down is not down once it answers that it is paused
    interval: 1m
    input_series:
      - {series: 'up{instance="h", job="clexporter"}', values: 0x7 1x10}
      - {series: 'clexporter_paused{instance="h"}', values: _x8 1x10}
    promql_expr_test:
      - expr: *now
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="ClexporterDown", instance="h"}', value: 1}
      - {expr: *now, eval_time: 10m, exp_samples: []}

  - name: the pause of one card freezes that card alone
    interval: 1m
    input_series:
      - {series: 'clexporter_paused{instance="h"}', values: 0x30}
      - {series: 'opencl_device_paused{instance="h", device="a/0"}', values: _x3 1x30}
      - {series: 'opencl_device_paused{instance="h", device="b"}', values: 1x15 stale}
      - {series: 'opencl_device_verdict_info{instance="h", device="a/0", card="a", model="X", reason="reset_required"}', values: 1x5 stale}
      - {series: 'opencl_device_verdict_info{instance="h", device="b", card="b", model="X", reason="wrong_result"}', values: 1x60}
      - {series: 'opencl_device_verdict_info{instance="h", device="c", card="c", model="X", reason="wrong_result"}', values: _x5 1x30}
    promql_expr_test:
      - expr: *now
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="ClexporterResetRequired", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterWrongResult", instance="h", card="c"}', value: 1}
      - expr: *now
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="ClexporterResetRequired", instance="h", card="a"}', value: 1}
          - {labels: '{alertname="ClexporterWrongResult", instance="h", card="b"}', value: 1}
          - {labels: '{alertname="ClexporterWrongResult", instance="h", card="c"}', value: 1}

  - name: a card that trails its peers stays so in a pause, which withdraws its figures
    interval: 1m
    input_series:
      - {series: 'clexporter_paused{instance="h"}', values: 0x33 1x30}
      - {series: 'device_test:opencl_benchmark_peer_ratio:low{instance="h", device="a", card="a", model="X", test="fp32", baseline="met"}', values: 0.8x33 stale}
    promql_expr_test:
      - expr: *now
        eval_time: 55m
        exp_samples:
          - {labels: '{alertname="ClexporterSlowerThanPeers", instance="h", card="a"}', value: 1}

  - name: a paused card that stops NVML starts no alert about it, but an unreadable log does
    interval: 1m
    input_series:
      - {series: 'opencl_device_paused{instance="h", device="a"}', values: 1x20}
      - {series: 'clexporter_source_up{instance="h", source="nvml"}', values: 0x20}
      - {series: 'clexporter_source_up{instance="h", source="kernel_log"}', values: 0x20}
    promql_expr_test:
      - expr: *ever
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="ClexporterSourceDown", instance="h"}', value: 1}

  - name: NVML that was down before a card was paused stays so
    interval: 1m
    input_series:
      - {series: 'opencl_device_paused{instance="h", device="a"}', values: _x17 1x10}
      - {series: 'clexporter_source_up{instance="h", source="nvml"}', values: 0x30}
      - {series: 'clexporter_source_up{instance="h", source="kernel_log"}', values: 0x30}
    promql_expr_test:
      - expr: *now
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="ClexporterSourceDown", instance="h"}', value: 2}
