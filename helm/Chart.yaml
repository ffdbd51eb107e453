apiVersion: v2
name: node-lifecycle-controller
description: Detects failed nodes, taints them and evicts their pods, in place of kube-controller-manager's controllers or beside them
type: application
# The one version of the chart, the image and the programs. CMakeLists.txt reads it.
version: &version 0.3.0
appVersion: *version
kubeVersion: ">=1.30.0-0"
