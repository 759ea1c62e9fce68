{{- define "clexporter.name" -}}
{{- ternary .Release.Name (printf "%s-clexporter" .Release.Name) (contains "clexporter" .Release.Name) -}}
{{- end }}

{{- define "clexporter.selector" -}}
app.kubernetes.io/name: clexporter
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context, the object's own labels, and optionally a suffix for its name. */}}
{{- define "clexporter.metadata" -}}
{{- $root := first . -}}
name: {{ prepend (slice . 2) (include "clexporter.name" $root) | join "-" | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "clexporter.selector" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- with index . 1 }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "clexporter.image" -}}
{{- $cure := "Set image.repository to where you pushed the image of deploy/Dockerfile." -}}
image: "{{ required $cure .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* Takes the root context and a path. */}}
{{- define "clexporter.probe" -}}
{{- if (first .).Values.webConfigSecret -}}
{{- /* The kubelet has no password and no client certificate. */ -}}
tcpSocket:
  port: metrics
{{- else -}}
httpGet:
  port: metrics
  path: {{ last . }}
{{- end }}
timeoutSeconds: 5
{{- end }}

{{- define "clexporter.config" -}}
{{- kindIs "string" .Values.config | ternary .Values.config (toYaml .Values.config) -}}
{{- end }}
