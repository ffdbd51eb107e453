current-context: main
defaults: &defaults
  insecure-skip-tls-verify: true
clusters:
- name: main
  cluster:
    <<: *defaults
    server: "[fd00::1]:6443"
    extensions:
    - name: client.authentication.k8s.io/exec
      extension: {audience: example, tries: [1, true]}
contexts:
- name: main
  context: {cluster: main, user: me}
users:
- name: me
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      command: ./login
      args: [get-token]
      env: [{name: PROFILE, value: example}]
      installHint: |
        Install login.
      interactiveMode: Never
      provideClusterInfo: true
