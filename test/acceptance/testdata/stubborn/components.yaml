# A test puts each provider's name in place of NAME.
apiVersion: v1
kind: Namespace
metadata: {name: NAME}
---
apiVersion: v1
kind: Secret
metadata: {namespace: NAME, name: credentials}
stringData: {file: the-file-of-NAME, token: the-token-of-NAME}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: NAME, name: settings}
data: {REGION: north}
---
apiVersion: v1
kind: Service
metadata: {namespace: NAME, name: hooks}
spec:
  ports: [{port: 443, targetPort: admission}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: NAME}
webhooks:
  - name: refuse.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    objectSelector: {matchLabels: {ask: NAME}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
    clientConfig:
      service: {namespace: NAME, name: hooks, path: /refuse}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: NAME, name: controller-manager}
spec:
  template:
    spec:
      containers:
        - name: kube-rbac-proxy
          args: [--upstream=http://127.0.0.1:8080]
        - name: manager
          args: [--credentials=/etc/cloud/file]
          ports: [{name: admission, containerPort: 9443}]
          envFrom: [{prefix: DO_, configMapRef: {name: settings}}]
          env:
            - name: TOKEN
              valueFrom: {secretKeyRef: {name: credentials, key: token}}
          volumeMounts: [{name: credentials, mountPath: /etc/cloud}]
      volumes:
        - {name: credentials, secret: {secretName: credentials}}
