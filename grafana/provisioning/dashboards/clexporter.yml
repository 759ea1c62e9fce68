apiVersion: 1
providers:
  - name: clexporter
    folder: clexporter
    type: file
    options:
      path: /var/lib/grafana/dashboards
