# scripts/release fills this in, and repeats the platform for each architecture.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: node-lifecycle
spec:
  version: v@VERSION@
  shortDescription: See and steer the handling of failed nodes
  description: |
    Asks node-lifecycle-controller which workloads a node's failure has hurt,
    which it would hurt, and what happened. It also pauses and resumes the
    controller, releases a hold, and evacuates a dead node.
  caveats: |
    For completion, link kubectl_complete-node_lifecycle from the plugin's
    folder in ~/.krew/store into a folder on your PATH.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: "@ARCH@"}
      uri: @URI@
      sha256: "@SHA256@"
      bin: kubectl-node_lifecycle
