{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "clexporter.metadata" (list . .Values.dashboards.labels) | nindent 2 }}
  annotations:
    {{- toYaml .Values.dashboards.annotations | nindent 4 }}
data:
  {{- /* Grafana's sidecar puts the files of all ConfigMaps into one directory. */}}
  {{- range $path, $_ := .Files.Glob "files/*.json" }}
  clexporter-{{ base $path }}: {{ $.Files.Get $path | toJson }}
  {{- end }}
{{- end }}
