# Acts beside the built-in controllers, which stay on: for EKS, GKE, AKS and the like. It runs on
# ordinary workers, in any namespace. See docs/companion.md.
profile: companion
dryRun: false
companion:
  enabled: true
probes:
  enabled: true
controlPlaneOnly: false
# Some providers allow the system classes only in kube-system. Name a class of your own if you can.
priorityClassName: ""
flowSchema:
  enabled: true
