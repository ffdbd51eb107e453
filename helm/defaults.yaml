# What each mode brings, for the keys that values.yaml leaves empty.
dry-run:
  replicas: 2
  admissionPolicy: {enabled: false}
  flowSchema: {enabled: false}
companion:
  # A withdrawal needs two replicas, and one may be on the node that dies.
  replicas: 3
alone:
  replicas: 2
  # The pod network and kube-proxy may be waiting for this controller to lift a taint.
  hostNetwork: true
  controlPlaneOnly: true
  # Some providers allow the system classes only in kube-system, so the other modes have none.
  priorityClassName: system-cluster-critical

# For what neither the user nor the mode sets. Helm drops the default of a key that the user leaves
# empty, and a template cannot read values.yaml, so its defaults stand here too.
everyMode:
  image: {repository: node-lifecycle-controller, pullPolicy: IfNotPresent}
  flags: {}
  policy: {pools: []}
  companion: {builtInGracePeriod: 40s}
  probes: {enabled: true}
  fencing: {}
  timeline: {}
  access: {viewers: [], operators: []}
  admissionPolicy: {enabled: true}
  serviceAccount: {create: true}
  hostNetwork: false
  apiServer: {port: 6443}
  metrics: {port: 9440}
  grpc: {port: 9441, heartbeat: false}
  resources: {}
  priorityClassName: ""
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  serviceMonitor: {interval: 30s}
  podMonitor: {interval: 30s}
  prometheusRule: {}
  dashboard: {labels: {grafana_dashboard: "1"}}
  networkPolicy: {}
  flowSchema: {enabled: true}
