# Goes on top of compose.yaml. The host needs NVIDIA's driver and container toolkit.
services:
  clexporter:
    build:
      target: nvidia
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
