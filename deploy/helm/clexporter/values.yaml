image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# More flags, such as --devices.expected=8, and more variables.
args: []
env: []

# The config file (docs/config.md), as a mapping or as its text. A change restarts the pods.
config: {}
#  report_only: [straggler]
#  expect: {cards: 8}

# Lets the exporter read the kernel's log, where drivers report Xid errors and ask for resets. That
# takes a privileged container that runs as root. Without it, ClexporterSourceDown fires.
kernelLog: false

# Verifies busy cards beside their jobs. Read what that costs and risks in docs/light-probe.md first.
lightProbe: false

# Choose the nodes that have the image's kind of card.
nodeSelector: {}
affinity: {}
# Every taint: a node that was tainted for a bad card is the one to watch.
tolerations:
  - operator: Exists
priorityClassName: ""

# NVIDIA: `nvidia`, unless that runtime is the nodes' default or the GPU operator is in NRI mode.
runtimeClassName: ""
# AMD and Intel: true, as only a privileged container may open a card that it has not claimed.
privileged: false

podSecurityContext:
  runAsUser: 19738
  runAsGroup: 19738
  # AMD and Intel: the IDs of the nodes' `render` and `video` groups.
  supplementalGroups: []
  seccompProfile:
    type: RuntimeDefault

# No limits: a throttled or killed probe would look like a faulty card.
resources:
  requests:
    cpu: 50m
    memory: 128Mi

podAnnotations: {}
podLabels: {}

updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 10%

# Where each node remembers its cards. The pod takes ownership of all that is in it, so the last
# part of the path must contain `clexporter`.
stateHostPath: /var/lib/clexporter

# A Secret with the key web.yml, for --web.config.file, and the files that web.yml names.
webConfigSecret: ""

# These two are left out where the Prometheus operator's CRDs are absent.
podMonitor:
  enabled: true
  # What your Prometheus selects by, such as `release: kube-prometheus-stack`.
  labels: {}
  # More keys of the endpoint, such as scheme, tlsConfig and basicAuth.
  endpoint:
    interval: 30s
prometheusRule:
  enabled: true
  labels: {}
  # Changes to the alerts of docs/alerts.md, by name.
  alerts: {}
  #  ClexporterStraggler: {enabled: false}
  #  ClexporterCardSlow: {for: 1h, keepFiringFor: 10m, severity: critical}
  #  ClexporterCardNotVerified: {enabled: true}  # the only one that is off by default

dashboards:
  enabled: true
  # What Grafana's sidecar selects by.
  labels:
    grafana_dashboard: "1"
  annotations: {}
