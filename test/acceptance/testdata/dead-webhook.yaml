apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: audit}
webhooks:
  - name: audit.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: default, name: absent}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: gated}
    rules:
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [clusters]
