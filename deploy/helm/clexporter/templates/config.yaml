{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "clexporter.metadata" (list . dict "config") | nindent 2 }}
data:
  config.yml: {{ include "clexporter.config" . | toJson }}
{{- end }}
