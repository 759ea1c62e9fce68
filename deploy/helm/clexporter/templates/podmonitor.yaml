{{- if and .Values.podMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor") }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "clexporter.metadata" (list . .Values.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "clexporter.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      {{- with omit (.Values.podMonitor.endpoint | default dict) "relabelings" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      relabelings:
        - action: replace
          targetLabel: job
          replacement: clexporter
        - action: replace
          targetLabel: instance
          sourceLabels: [__meta_kubernetes_pod_node_name]
        # A card's series outlive the exporter's pod, and joins need these names for the job's.
        - action: labeldrop
          regex: container|endpoint|namespace|pod
        {{- with (.Values.podMonitor.endpoint).relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
