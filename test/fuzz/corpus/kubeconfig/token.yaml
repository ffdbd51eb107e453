apiVersion: v1
kind: Config
current-context: main
preferences: null
clusters:
- name: main
  cluster:
    server: https://api.example:6443/prefix
    tls-server-name: kubernetes
    proxy-url: socks5://proxy.example:1080
    certificate-authority-data: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJNakNCNWFBREFnRUNBaFE2Ykh2MzBmdmVIamFrbkZ3djJqTXo0K3VocmpBRkJnTXJaWEF3RHpFTk1Bc0cKQTFVRUF3d0VjMlZsWkRBZUZ3MHlOakV5TWpVd05UTTJOVEphRncweU5qRXlNall3TlRNMk5USmFNQTh4RFRBTApCZ05WQkFNTUJITmxaV1F3S2pBRkJnTXJaWEFESVFBSUxtaXBGNy9ZWjNDdG94Y3k2TUlRaXVGS2FoSVY0NGZLClNhMkQvWFNja3FOVE1GRXdIUVlEVlIwT0JCWUVGUGd5VHFsL2k0ay9IbEd4WGtKZ2k5eFdkdkVMTUI4R0ExVWQKSXdRWU1CYUFGUGd5VHFsL2k0ay9IbEd4WGtKZ2k5eFdkdkVMTUE4R0ExVWRFd0VCL3dRRk1BTUJBZjh3QlFZRApLMlZ3QTBFQTQ1bHVuQTdZSVlwMjNWUDYyKys4S3Q2MC9pRzhVelVaOU1WVGhJQzVaNW9POHk3WkI4QUNhVHJWCklPbXhQdjVhRmdUbjN2TUhMQURweTdZbzZQMTJDUT09Ci0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
contexts:
- name: main
  context: {cluster: main, user: me}
users:
- name: me
  user:
    token: example  # a comment
    as: somebody
    as-groups: [one, two]
    as-user-extra:
      example.com/reason: [testing]
