global:
  scrape_interval: 30s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: clexporter
    static_configs:
      - targets: ["clexporter:19738"]
