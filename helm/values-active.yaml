# Acts in place of the built-in controllers. It needs neither the pod network nor kube-proxy, as it
# talks to the API server on its own control-plane node.
profile: active
dryRun: false
hostNetwork: true
apiServer:
  host: $(NODE_IP)
  port: 6443
flowSchema:
  enabled: true
