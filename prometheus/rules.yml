# Alerts for clexporter, and the series that they and the dashboards share.
# docs/alerts.md is the runbook. Needs Prometheus 2.42 or later.
#
# A host is (cluster, instance), where cluster may be absent. `card` is `device` without the number
# of a partition. Each `topk by (…) (1, …)` keeps a join from failing while an old and a new series
# overlap, as after a pod's restart.
groups:
  - name: clexporter.faults
    interval: 30s
    rules:
      # A target that once served our metrics stays ours while it is down, whatever its job's name.
      - record: instance:up:clexporter
        expr: |
          up{job=~"(?i).*clexporter.*"}
          or up and on (cluster, job, instance) (
            clexporter_build_info or last_over_time(instance:up:clexporter[1h])
          )

      - record: instance:clexporter_paused:yes
        expr: clexporter_paused == 1

      - record: card:opencl_device_fault:active
        expr: |
          max without (device, state) (opencl_device_verdict_info{reason!=""})
          unless on (cluster, instance) instance:clexporter_paused:yes

      # Only a card's worst fault alerts, since the others mostly follow from it. 1 is the worst.
      - record: card:opencl_device_fault:worst
        expr: |
          max without (driver_version) (bottomk by (cluster, instance, card) (1,
                1 * card:opencl_device_fault:active{reason="absent"}
            or  2 * card:opencl_device_fault:active{reason="unlisted"}
            or  3 * card:opencl_device_fault:active{reason="driver_down"}
            or  4 * card:opencl_device_fault:active{reason="wrong_result"}
            or  5 * card:opencl_device_fault:active{reason="memory_errors"}
            or  6 * card:opencl_device_fault:active{reason="timeout"}
            or  7 * card:opencl_device_fault:active{reason="crash"}
            or  8 * card:opencl_device_fault:active{reason="error"}
            or  9 * card:opencl_device_fault:active{reason="xid"}
            or 10 * card:opencl_device_fault:active{reason="capacity_lost"}
            or 11 * card:opencl_device_fault:active{reason="pcie_link"}
            or 12 * card:opencl_device_fault:active{reason="throttled"}
            or 13 * card:opencl_device_fault:active{reason="slow"}
          ))

      - record: reason:opencl_device_fault:count
        expr: count by (cluster, model, reason) (card:opencl_device_fault:worst)

      - alert: ClexporterCardMissing
        expr: card:opencl_device_fault:worst{reason="absent"}
        for: 30s
        keep_firing_for: 1m # a failed scrape must not resolve it and page again
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.model }} {{ $labels.card }} on {{ $labels.instance }} is missing"
          description: >-
            The card was seen before and is no longer listed. Drain the host, and look for the
            card's address in lspci and dmesg.
          # Looks back, since a lost card has no processes left to show. kube_pod_info, from
          # kube-state-metrics, turns a pod's UID into its name.
          affected: &affected >-
            {{ range printf "last_over_time(opencl_device_workload_info{cluster=%q, instance=%q, device=~'%s(/0)?'}[10m])"
              $labels.cluster $labels.instance $labels.card | query -}}
            {{ with .Labels.slurm_job }}Slurm job {{ . }}. {{ end -}}
            {{ with $uid := .Labels.pod_uid }}Pod {{ with printf "kube_pod_info{uid=%q}" $uid | query -}}
            {{ first . | label "namespace" }}/{{ first . | label "pod" }}{{ else }}{{ $uid }}{{ end }}. {{ end -}}
            {{ end }}
          runbook: docs/alerts.md#clexportercardmissing

      - alert: ClexporterCardsUnlisted
        expr: |
          count without (card, model, reason) (card:opencl_device_fault:worst{reason="unlisted"})
          unless on (cluster, instance) opencl_driver_fault == 1
        for: 30s
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            No driver on {{ $labels.instance }} lists
            {{ range $i, $card := printf "card:opencl_device_fault:worst{cluster=%q, instance=%q, reason='unlisted'}"
              $labels.cluster $labels.instance | query | sortByLabel "card" -}}
            {{ if $i }}, {{ end }}{{ .Labels.model }} {{ .Labels.card }}{{ end }}
          description: >-
            These cards are on the PCI bus, but no OpenCL driver has ever listed them. Run
            `clexporter devices` on the host to see why.
          runbook: docs/alerts.md#clexportercardsunlisted

      # Cards that another alert already names count as accounted for.
      - alert: ClexporterTooFewCards
        expr: |
          opencl_devices_expected - opencl_devices_present
          > (
              count without (card, model, reason) (
                card:opencl_device_fault:worst{reason=~"absent|unlisted"}
              )
              or 0 * opencl_devices_expected
            )
          unless on (cluster, instance) (opencl_driver_fault == 1 or instance:clexporter_paused:yes)
        for: 30s
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is {{ $value }} short of its expected cards"
          description: >-
            A card that was never seen here is not even on the PCI bus. Compare lspci with a good
            host's, and check --devices.expected.
          runbook: docs/alerts.md#clexportertoofewcards

      - alert: ClexporterDriverDown
        expr: opencl_driver_fault == 1 unless on (cluster, instance) instance:clexporter_paused:yes
        for: 30s
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            Driver {{ $labels.driver }} on {{ $labels.instance }} is down
            {{- range $i, $card := printf "card:opencl_device_fault:worst{cluster=%q, instance=%q, reason='driver_down'}"
              $labels.cluster $labels.instance | query | sortByLabel "card" -}}
            {{ if $i }},{{ else }}, and with it{{ end }} {{ .Labels.model }} {{ .Labels.card }}{{ end }}
          description: >-
            The driver hangs, crashes or has lost its cards. Run `clexporter devices` on the host
            to see which, and read dmesg.
          runbook: docs/alerts.md#clexporterdriverdown

      - alert: ClexporterWrongResult
        expr: card:opencl_device_fault:worst{reason="wrong_result"}
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.model }} {{ $labels.card }} on {{ $labels.instance }} computed a wrong result
          description: >-
            Jobs on this card may be silently corrupted. Take it out of service. The fault stays
            until `clexporter clear {{ $labels.card }}`.
          affected: *affected
          runbook: docs/alerts.md#clexporterwrongresult

      - alert: ClexporterMemoryErrors
        expr: card:opencl_device_fault:worst{reason="memory_errors"}
        for: 30s
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.model }} {{ $labels.card }} on {{ $labels.instance }} has uncorrectable
            memory errors
          description: >-
            Drain and reset the card, then run `clexporter check --level deep`. The fault stays
            until `clexporter clear {{ $labels.card }}`.
          affected: *affected
          runbook: docs/alerts.md#clexportermemoryerrors

      # Without `reason`, so that a card which hangs and then crashes pages once.
      - alert: ClexporterCardFailed
        expr: max without (reason) (card:opencl_device_fault:worst{reason=~"timeout|crash|error"})
        for: 30s
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.model }} {{ $labels.card }} on {{ $labels.instance }} fails its probes
          description: >-
            Two probes in a row hung, crashed or ended in an error. Run `clexporter check` on the
            host to see which, and read dmesg.
          affected: *affected
          runbook: docs/alerts.md#clexportercardfailed

      - alert: ClexporterCardDegraded
        expr: card:opencl_device_fault:worst{reason=~"xid|capacity_lost|pcie_link|throttled"}
        for: 5m
        keep_firing_for: 5m # throttling comes and goes with the load
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }} {{ $labels.card }} on {{ $labels.instance }} is degraded:
            {{ $labels.reason }}
          description: The card works, but not as it should. The host's status page has the details.
          affected: *affected
          runbook: docs/alerts.md#clexportercarddegraded

      # The exporter calls a card unknown once its figures are stale, by its own clock and interval.
      - alert: ClexporterIdleButNotProbed
        expr: |
          max without (device, driver_version, state, unprobed) (
            opencl_device_verdict_info{unprobed="idle"}
          )
          unless on (cluster, instance) instance:clexporter_paused:yes
          unless on (cluster, instance, card) card:opencl_device_fault:worst
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }} {{ $labels.card }} on {{ $labels.instance }} is idle but not probed
          description: >-
            The card has been idle for 30 minutes and still has no recent good probe. Run
            `clexporter check` on the host to see why.
          runbook: docs/alerts.md#clexporteridlebutnotprobed

      # A host that was paused when it was last heard from gets an hour to reboot.
      - alert: ClexporterDown
        expr: |
          instance:up:clexporter == 0
          unless on (cluster, instance) last_over_time(clexporter_paused[1h]) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: clexporter on {{ $labels.instance }} does not answer
          description: Its cards are unwatched. Check the host, then the service and its log.
          runbook: docs/alerts.md#clexporterdown

      - alert: ClexporterNotScraped
        expr: absent(instance:up:clexporter)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Prometheus has no clexporter to scrape
          description: No card is watched. Check the scrape config or the PodMonitor.
          runbook: docs/alerts.md#clexporternotscraped

      - alert: ClexporterStateNotStored
        expr: clexporter_state_persistent == 0 unless on (cluster, instance) instance:clexporter_paused:yes
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: clexporter on {{ $labels.instance }} cannot store its state
          description: >-
            A restart would lose new faults and baselines. Check that the state directory is
            writable and its disk is not full.
          runbook: docs/alerts.md#clexporterstatenotstored

      - alert: ClexporterSensorsDown
        expr: |
          clexporter_sensors_up == 0
          unless on (cluster, instance) (opencl_driver_fault == 1 or instance:clexporter_paused:yes)
          unless on (cluster, instance) card:opencl_device_fault:worst{reason=~"absent|timeout"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: clexporter on {{ $labels.instance }} cannot read the cards' sensors
          description: >-
            Throttling, memory errors and narrowed links go unseen. See whether the vendor's own
            tool, such as nvidia-smi, answers.
          runbook: docs/alerts.md#clexportersensorsdown

  # Two tests stand for the core and the memory, to keep the rules cheap in a large fleet.
  # Transfers and launch latency depend on the host, so they are never compared across hosts.
  - name: clexporter.speed
    interval: 1m
    rules:
      - record: model:opencl_device_info:count
        expr: |
          count by (cluster, model, driver_version) (
            topk by (cluster, instance, device) (1, opencl_device_verdict_info)
          )

      # Peers agree in all that sets a sound card's speed. Our kernels may change with `version`.
      - record: peers:opencl_benchmark_peer_info:count
        expr: |
          count by (model, driver_version, version, power_limit, partitions) (
            topk by (cluster, instance, device) (1, opencl_benchmark_peer_info)
          )

      # This join is made twice, which costs less than recording it for every card.
      - record: peers_test:opencl_benchmark:median
        expr: |
          quantile by (model, driver_version, version, power_limit, partitions, test) (0.5,
            {
              __name__=~"opencl_benchmark_operations_per_second|opencl_benchmark_bytes_per_second",
              test=~"fp32|memory_read"
            }
            * on (cluster, instance, device)
              group_left (model, driver_version, version, power_limit, partitions)
              topk by (cluster, instance, device) (1, opencl_benchmark_peer_info)
          )
          and ignoring (test) peers:opencl_benchmark_peer_info:count >= 5

      - record: device_test:opencl_benchmark_peer_ratio:low
        expr: |
          {
            __name__=~"opencl_benchmark_operations_per_second|opencl_benchmark_bytes_per_second",
            test=~"fp32|memory_read"
          }
          * on (cluster, instance, device)
            group_left (card, model, driver_version, version, power_limit, partitions, baseline)
            topk by (cluster, instance, device) (1, opencl_benchmark_peer_info)
          / on (model, driver_version, version, power_limit, partitions, test) group_left ()
            peers_test:opencl_benchmark:median
          < 0.9

      # A figure that misses the card's own baseline may be a freak reading.
      - record: device_test:opencl_benchmark_limit_ratio:doubtful
        expr: |
          (opencl_benchmark_limit_ratio{test=~"fp32|memory_read"} < 0.7)
          * on (cluster, instance, device)
            group_left (card, model, driver_version, version, power_limit, partitions)
            topk by (cluster, instance, device) (1, opencl_benchmark_peer_info{baseline!="missed"})

      # Under 300 W, a card may be unable to hold the clock from which its peak is computed.
      - record: device_test:opencl_benchmark_limit_ratio:low
        expr: |
          (
            device_test:opencl_benchmark_limit_ratio:doubtful{test="memory_read"} < 0.6
            or device_test:opencl_benchmark_limit_ratio:doubtful{test="fp32", power_limit=~"([3-9]..|....) W"}
            or device_test:opencl_benchmark_limit_ratio:doubtful < 0.3
          )
          unless on (cluster, instance, card) card:opencl_device_fault:worst

      - record: card:opencl_device_fault:slow
        expr: |
          card:opencl_device_fault:active{reason="slow"}
          and ignoring (driver_version) card:opencl_device_fault:worst

      # Confirmed or not: a job may take a card between its first low reading and its third.
      - record: model:opencl_benchmark_baseline_ratio:low
        expr: |
          count by (model, driver_version) (
            card:opencl_device_fault:slow
            or on (cluster, instance, card) opencl_benchmark_peer_info{baseline="missed"}
          )

      # Three cards are confirmed slow, and half as many read low as have recent figures. In a busy
      # fleet the few idle cards are often the bad ones, so it also takes 20, or half of all.
      - record: model:opencl_device_fault:slow
        expr: |
          count by (model, driver_version) (card:opencl_device_fault:slow) >= 3
          unless model:opencl_benchmark_baseline_ratio:low
            < sum by (model, driver_version) (peers:opencl_benchmark_peer_info:count) / 2
          unless model:opencl_benchmark_baseline_ratio:low
            < clamp_max(sum by (model, driver_version) (model:opencl_device_info:count) / 2, 20)

      - alert: ClexporterModelSlow
        expr: model:opencl_device_fault:slow
        for: 10m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }} has slowed with driver {{ $labels.driver_version }}, on
            {{ $value }} cards so far
          description: >-
            Most cards of this model and driver are below their own baselines, so look for a common
            cause, above all a change of driver.
          runbook: docs/alerts.md#clexportermodelslow

      # Waits for the model's other cards to be probed, which may make it ClexporterModelSlow.
      - alert: ClexporterCardSlow
        expr: |
          max without (driver_version) (
            card:opencl_device_fault:slow
            unless on (model, driver_version) model:opencl_device_fault:slow
          )
        for: 15m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }} {{ $labels.card }} on {{ $labels.instance }} is
            {{ with printf "1 - min(opencl_benchmark_baseline_ratio{cluster=%q, instance=%q, device=~'%s(/.+)?'}) > 0"
              $labels.cluster $labels.instance $labels.card | query -}}
            {{ first . | value | humanizePercentage }} {{ end }}slower than it was
          description: >-
            Several probes agree on a loss against the card's own baseline. Check its cooling and
            clocks. If the loss is intended, run `clexporter rebaseline {{ $labels.card }}`.
          affected: *affected
          runbook: docs/alerts.md#clexportercardslow

      # Only a figure that meets the card's own baseline is known to be no freak reading.
      - alert: ClexporterSlowerThanPeers
        expr: |
          max without (device, test, driver_version, version, power_limit, partitions, baseline) (
            1 - device_test:opencl_benchmark_peer_ratio:low{baseline="met"}
          )
          unless on (cluster, instance, card) card:opencl_device_fault:worst
        for: 30m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }} {{ $labels.card }} on {{ $labels.instance }} is
            {{ $value | humanizePercentage }} slower than its peers
          description: >-
            The card has been slow since its baseline was learnt. Compare its clocks, cooling and
            firmware with those of another of its model.
          affected: *affected
          runbook: docs/alerts.md#clexporterslowerthanpeers

      - alert: ClexporterCardBelowPeak
        expr: |
          min without (device, test, driver_version, version, power_limit, partitions) (
            device_test:opencl_benchmark_limit_ratio:low
            unless on (model, driver_version, version, power_limit, partitions)
              peers_test:opencl_benchmark:median
          )
        for: 30m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.model }} {{ $labels.card }} on {{ $labels.instance }} reaches only
            {{ $value | humanizePercentage }} of its peak
          description: >-
            The card has too few peers to compare with, and is far below what its units and clocks
            allow. Check its clock settings and cooling.
          affected: *affected
          runbook: docs/alerts.md#clexportercardbelowpeak

      - alert: ClexporterModelBelowPeak
        expr: |
          min by (model) (
            device_test:opencl_benchmark_limit_ratio:low
            and on (model, driver_version, version, power_limit, partitions)
              peers_test:opencl_benchmark:median
            unless on (cluster, instance, device) device_test:opencl_benchmark_peer_ratio:low
          )
        for: 30m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Cards of model {{ $labels.model }} reach as little as {{ $value | humanizePercentage }}
            of their peak
          description: >-
            They agree with each other, so look for a setting that they share, such as locked clocks.
          runbook: docs/alerts.md#clexportermodelbelowpeak
