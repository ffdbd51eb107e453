# Name your image below, and run: kubectl apply -k .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - dry-run.yaml # or companion.yaml
images:
  - name: node-lifecycle-controller
    newName: registry.example.com/node-lifecycle-controller
