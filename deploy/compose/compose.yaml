# The exporter on the CPU device, Prometheus and Grafana. compose.nvidia.yaml adds the GPUs.
name: clexporter

services:
  clexporter:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
      target: cpu
    # Drivers name the jobs on a card by the host's process IDs.
    pid: host
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Drivers run compiled kernels from here.
    tmpfs: ["/tmp:exec"]
    volumes: ["state:/var/lib/clexporter"]
    ports: ["127.0.0.1:19738:19738"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    volumes:
      - ../../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../../grafana/dashboards:/var/lib/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  state:
  prometheus:
  grafana:
