{{- if and .Values.prometheusRule.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") }}
{{- $changes := .Values.prometheusRule.alerts | default dict }}
{{- $names := list }}
{{- $groups := list }}
{{- range $file := list "rules.yml" "optional-rules.yml" }}
  {{- range $group := ($.Files.Get (print "files/" $file) | fromYaml).groups }}
    {{- $kept := list }}
    {{- range $rule := $group.rules }}
      {{- $names = append $names $rule.alert }}
      {{- $change := get $changes ($rule.alert | default "") | default dict }}
      {{- with $change.for }}{{ $_ := set $rule "for" . }}{{ end }}
      {{- with $change.keepFiringFor }}{{ $_ := set $rule "keep_firing_for" . }}{{ end }}
      {{- with $change.severity }}{{ $_ := set $rule.labels "severity" . }}{{ end }}
      {{- if dig "enabled" (eq $file "rules.yml") $change }}
        {{- $kept = append $kept $rule }}
      {{- end }}
    {{- end }}
    {{- if $kept }}
      {{- $groups = append $groups (set $group "rules" $kept) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- range $name, $_ := $changes }}
  {{- if not (has $name $names) }}
    {{- fail (printf "prometheusRule.alerts: there is no alert %s. There are: %s." $name (compact $names | join ", ")) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "clexporter.metadata" (list . .Values.prometheusRule.labels) | nindent 2 }}
spec:
  {{- dict "groups" $groups | toYaml | nindent 2 }}
{{- end }}
