# A Prow job for a provider whose `make test-e2e` has Capsize's specs. It has not been run on a Prow.
# Change the names, and take the image's tag from your other jobs.
periodics:
  - name: periodic-cluster-api-provider-example-capsize
    interval: 24h
    decorate: true
    decoration_config:
      timeout: 4h
      # Time for an interrupted spec to take its real machines down.
      grace_period: 30m
    extra_refs:
      - {org: kubernetes-sigs, repo: cluster-api-provider-example, base_ref: main}
    labels:
      preset-dind-enabled: "true"
      preset-kind-volume-mounts: "true"
    spec:
      containers:
        - image: gcr.io/k8s-staging-test-infra/kubekins-e2e:TAG
          # Prow sets ARTIFACTS, uploads that folder, and shows the JUnit in it.
          command: [runner.sh, make, test-e2e]
          env:
            - {name: GINKGO_LABEL_FILTER, value: capsize}
          securityContext: {privileged: true}
          resources:
            requests: {cpu: "4", memory: 12Gi}
            limits: {cpu: "4", memory: 12Gi}
