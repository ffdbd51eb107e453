# Every key.
version: 1
pools:
  - name: edge
    selector: site=edge,!spot
    gracePeriod: 5m
    startupGracePeriod: 10m
    recoveryDelay: 1m30s
    eviction: {mode: Never}
  - name: database
    selector:
      matchLabels: {shard: 1, ssd: true}
      matchExpressions:
        - {key: tier, operator: NotIn, values: [test, "2"]}
        - {key: spot, operator: DoesNotExist}
    eviction:
      mode: Evict
      maxWait: 1h
      after: 30s
      removeStuckPods: true
    fencing:
      taints: [node.cloudprovider.kubernetes.io/shutdown]
      conditions: [PoweredOff]
      urgent: true
