# A complete Prometheus config for clexporter. Put your hosts under `targets`.
global:
  scrape_interval: 30s # any longer, and a lost card may take over 3 minutes to page

rule_files:
  - rules.yml
  # - optional-rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["localhost:9093"]

scrape_configs:
  - job_name: clexporter
    static_configs:
      - targets: ["localhost:19738"]
    relabel_configs:
      # Alerts name the host by `instance`, so drop the port.
      - source_labels: [__address__]
        regex: (.+):19738
        target_label: instance
