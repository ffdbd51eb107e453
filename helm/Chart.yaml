apiVersion: v2
name: node-lifecycle-controller
description: Detects failed nodes, taints them and evicts their pods, in place of kube-controller-manager's controllers or beside them
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
