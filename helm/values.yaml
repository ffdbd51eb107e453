# A key without a value is as if not given. Those that are empty here follow the mode.

# Required. Read docs/tasks/act-alone.md before you choose `alone`.
#   dry-run    observes, compares itself with the built-in controller, and has no permission to write
#   companion  acts beside the built-in controller, which stays on, as on EKS, GKE and AKS
#   alone      acts in its place, from the control-plane nodes
mode:

image:
  # Push the image to your own registry, and name it here. The default finds only an image that you
  # have loaded onto the nodes.
  repository: node-lifecycle-controller
  # The chart's appVersion if empty. Quote a tag such as "1.10", which YAML reads as 1.1. A digest
  # wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# In place of the chart's name, and of the objects' whole name. Set them at the first install.
nameOverride: ""
fullnameOverride: ""
# For every object and pod.
commonLabels: {}

# 3 for a companion, and otherwise 2. Replicas that act alone never share a node, so use 1 with a
# single control-plane node. With 0, nothing runs.
replicas:

# The program's flags, without their dashes: see docs/reference/flags.md. For example:
#   node-monitor-grace-period: 40s
#   hold-time-limit: 30m
flags: {}

# The policy file: see docs/reference/policy.md. A change restarts nothing. Write `selector: {}` for every
# node. For example:
#   pools:
#     - name: edge
#       selector: site=edge
#       gracePeriod: 5m
#       eviction: {mode: Never}
policy:
  pools: []

companion:
  # The built-in controller's grace period, or less. Kubernetes' default is 40s before 1.32, and 50s
  # since. A dry run uses it too.
  builtInGracePeriod: 40s

# Watches each node's machine, so that a dead pod leaves its Services within seconds and a serving
# one stays. See docs/tasks/firewalls.md for the firewall rules. Withdrawal needs two replicas.
probes:
  enabled: true

# The options of the fence agents that pools name: a Secret with a key for each node, and `_defaults`
# for all. With such a pool, the image's tag ends in -fence-agents. See docs/tasks/fencing.md.
fencing:
  secretName: ""

# A leader stores its timeline in the cluster. A dry run keeps it in memory, or on this volume:
#   volume: {persistentVolumeClaim: {claimName: timeline}}    # needs replicas: 1
#   volume: {emptyDir: {}}                                    # outlives only the container
timeline:
  volume: {}

# Who may use `kubectl node-lifecycle`, as RBAC subjects such as {kind: Group, name: on-call}.
# Viewers may ask. Operators may also pause, release, evacuate and fence, and so can patch Nodes in
# any way. The roles exist once they have a subject. See docs/reference/security.md.
access:
  viewers: []
  operators: []

# Keeps nodes from changing the controller's annotations on themselves. On, except in a dry run.
admissionPolicy:
  enabled:

serviceAccount:
  create: true
  # The release's name if empty.
  name: ""
  annotations: {}

# Lets the controller start before the pod network. The namespace must allow privileged pods. On
# in mode `alone`.
hostNetwork:

# A direct address, for when the `kubernetes` Service does not work yet. The API server's
# certificate must name the host. $(NODE_IP) stands for the address of the pod's node, and is the
# default in mode `alone` with `controlPlaneOnly`. With "", the Service is used.
apiServer:
  host:
  port: 6443

metrics:
  port: 9440

grpc:
  port: 9441
  # A Secret with tls.crt, tls.key and ca.crt, which opens the API to clients with a certificate
  # from that authority. Without one, the API answers only inside the pod.
  tlsSecretName: ""
  # Serves the Heartbeat RPC. Needs tlsSecretName, and a mode that acts.
  heartbeat: false

# The default requests, 100m and 256Mi, are for 5,000 nodes with 150,000 pods. A lower limit lowers
# them. There is no limit by default: throttling delays verdicts, and a cluster that has outgrown a
# memory limit loses every replica at once.
resources: {}

# system-cluster-critical in mode `alone`, and otherwise none, as with "". Name a class of your own
# for a companion if you can.
priorityClassName:
podAnnotations: {}
podLabels: {}
nodeSelector: {}
# Added to the chart's own.
tolerations: []
# Holds together with the chart's own, which keeps acting replicas apart.
affinity: {}
# In place of the chart's own, over hosts and zones. `labelSelector` defaults to the release's pods.
topologySpreadConstraints: []
# Keeps acting replicas on nodes with the label node-role.kubernetes.io/control-plane. On in mode
# `alone`.
controlPlaneOnly:

extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# These three need the Prometheus Operator. `labels` are for its selectors, and an empty `namespace`
# is the release's. Use one of the two monitors. The alerts need the labels `job` and `namespace`.
serviceMonitor:
  enabled: false
  namespace: ""
  labels: {}
  annotations: {}
  interval: 30s
  scrapeTimeout: ""
  relabelings: []
  metricRelabelings: []
podMonitor:
  enabled: false
  namespace: ""
  labels: {}
  annotations: {}
  interval: 30s
  scrapeTimeout: ""
  relabelings: []
  metricRelabelings: []
prometheusRule:
  enabled: false
  namespace: ""
  labels: {}
  annotations: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  namespace: ""
  annotations: {}
  labels:
    grafana_dashboard: "1"

# Admits only these NetworkPolicy peers to each port. An empty list admits nobody. It does not limit
# what goes out, such as probes.
networkPolicy:
  enabled: false
  metricsFrom: []
  grpcFrom: []

# Gives the controller's requests the priority that the API server gives kube-controller-manager's, and
# keeps its reads of nodes' Leases out of the level for elections. On, except in a dry run.
flowSchema:
  enabled:

# As a subchart, `enabled` is for the parent's `condition`. It and `global` are accepted, and not read.
