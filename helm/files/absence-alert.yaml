# This rule outlives the release. It is quiet while either controller acts, so it needs
# kube-controller-manager to be scraped too.
groups:
  - name: node-lifecycle-absence
    rules:
      - alert: NodeLifecycleControllerAbsent
        expr: |
          absent(node_lifecycle_leading == 1)
          and on ()
          absent(workqueue_depth{name="node_lifecycle_controller"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Neither node-lifecycle-controller nor the built-in controller is acting.
