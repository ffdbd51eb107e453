{{- include "nlc.resolve" . -}}
{{- include "nlc.validate" . -}}
{{- $tls := .Values.grpc.tlsSecretName -}}
{{- $dry := eq .Values.mode "dry-run" -}}
{{- $companion := eq .Values.mode "companion" -}}
{{- $timeline := and $dry .Values.timeline.volume -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "nlc.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "nlc.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "nlc.selector" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    # The old pod leaves first, as the new one may need its node and its port.
    rollingUpdate:
      maxSurge: 0
      {{- /* A companion's rollout must go on even if only two of its replicas find a node. */}}
      maxUnavailable: {{ ternary (sub .Values.replicas 1 | max 1) 1 $companion }}
  template:
    metadata:
      labels: {{- include "nlc.labelsWith" (list . (merge (dict "node-lifecycle-controller/mode" .Values.mode) .Values.podLabels)) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "nlc.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      priorityClassName: {{ .Values.priorityClassName | quote }}
      hostNetwork: {{ .Values.hostNetwork }}
      # The cluster's DNS may be waiting for this controller to lift a taint.
      dnsPolicy: Default
      enableServiceLinks: false
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- include "nlc.placement" . | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: {{ include "nlc.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --dry-run={{ $dry }}
            - --policy-file=/etc/nlc/policy/policy.yaml
            - --metrics-bind-address=:{{ .Values.metrics.port }}
            - {{ print "--grpc-bind-address=" (include "nlc.grpcAddress" .) | quote }}
            {{- if $tls }}
            - --grpc-tls-cert-file=/etc/nlc/tls/tls.crt
            - --grpc-tls-key-file=/etc/nlc/tls/tls.key
            - --grpc-client-ca-file=/etc/nlc/tls/ca.crt
            {{- end }}
            {{- if .Values.grpc.heartbeat }}
            - --enable-heartbeat
            {{- end }}
            {{- if $companion }}
            - --companion
            {{- end }}
            {{- if ne .Values.mode "alone" }}
            - --built-in-grace-period={{ .Values.companion.builtInGracePeriod }}
            {{- end }}
            {{- if .Values.probes.enabled }}
            - --probe-nodes
            {{- end }}
            - --node-name=$(NODE_NAME)
            {{- if $timeline }}
            - --timeline-file=/var/lib/nlc/timeline
            {{- end }}
            {{- range $flag, $value := .Values.flags }}
            - {{ printf "--%s=%s" $flag (include "nlc.text" $value) | quote }}
            {{- end }}
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- if .Values.apiServer.host }}
            - name: KUBERNETES_SERVICE_HOST
              value: {{ .Values.apiServer.host | quote }}
            - name: KUBERNETES_SERVICE_PORT
              value: {{ .Values.apiServer.port | quote }}
            {{- end }}
            - name: NLCTL_SERVER
              value: {{ regexReplaceAll "^:" (include "nlc.grpcAddress" .) "127.0.0.1:" | quote }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            {{- if $tls }}
            - name: grpc
              containerPort: {{ .Values.grpc.port }}
            {{- end }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- include "nlc.resources" . | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: policy
              mountPath: /etc/nlc/policy
              readOnly: true
            {{- if $tls }}
            - name: tls
              mountPath: /etc/nlc/tls
              readOnly: true
            {{- else if .Values.hostNetwork }}
            - name: socket
              mountPath: /run/nlc
            {{- end }}
            {{- if $timeline }}
            - name: timeline
              mountPath: /var/lib/nlc
            {{- end }}
            {{- if .Values.fencing.secretName }}
            - name: fencing
              mountPath: /etc/nlc/fencing
              readOnly: true
            - name: agents-tmp
              mountPath: /tmp
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: policy
          configMap:
            name: {{ include "nlc.name" . }}-policy
        {{- if $tls }}
        - name: tls
          secret:
            secretName: {{ $tls | quote }}
            defaultMode: 0440
        {{- else if .Values.hostNetwork }}
        - name: socket
          emptyDir:
            medium: Memory
            sizeLimit: 1Mi
        {{- end }}
        {{- with $timeline }}
        - name: timeline
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- with .Values.fencing.secretName }}
        - name: fencing
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
            # Without it only the agents fail, which an alert reports.
            optional: true
        - name: agents-tmp
          emptyDir:
            medium: Memory
            sizeLimit: 16Mi
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
