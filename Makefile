.DEFAULT_GOAL := help

# The same setting as the pinned programs are built with, so that what they share compiles once.
export CGO_ENABLED ?= 0

E2E_CONF_FILE ?= config/e2e.yaml
ARTIFACTS ?= _artifacts
SKIP_RESOURCE_CLEANUP ?= false
USE_EXISTING_CLUSTER ?= false
E2E_KUBECONFIG ?=
BACKEND ?= local
CAPI_VERSION ?=
SEALED ?=
PROVIDERS ?= $(if $(filter kind,$(BACKEND)),capd-docker,capd-inmemory),vsphere-sim
ALL ?=
EXTRA_CLUSTERS ?=
STORAGE_VERSIONS_ONLY ?=
BASELINE ?=
V ?=
GINKGO_FOCUS ?=
GINKGO_SKIP ?=
GINKGO_LABEL_FILTER ?=
GINKGO_NODES ?= $$(bin/capsize internal-parallelism)
GINKGO_TIMEOUT ?= 2h
GINKGO_ARGS ?=
SHARD ?= 1/1
EXPLORE_BUDGET ?= 15m
EXPLORE_SEED ?= $$(date -u +%Y%m%d)
EXPLORE_ARGS ?=
BENCH_ARGS ?=

comma = ,
example = cd examples/shoebox && GOWORK=$(call absolute,tools/example.work)
sealed = $(filter 1 true,$(SEALED))
verbose = $(filter 1 true,$(V))$(filter -v -vv --v --vv,$(GINKGO_ARGS))
follow = bin/capsize internal-follow $(call absolute,$(ARTIFACTS)/ginkgo.log)
baseline = $(if $(BASELINE),--baseline=$(call quote,$(BASELINE)))
quote = '$(subst ','\'',$(1))'
extra-clusters = extra-clusters=$(call quote,$(or $(EXTRA_CLUSTERS),0))
storage-versions-only = storage-versions-only=$(if $(filter 1 true,$(STORAGE_VERSIONS_ONLY)),true,false)
release = --capi-version=$(call quote,$(CAPI_VERSION))
absolute = $(call quote,$(if $(filter /%,$(firstword $(1))),$(1),$(CURDIR)/$(1)))

.PHONY: help build test test-race lint vet generate offline-images e2e test-e2e e2e-runner e2e-defects e2e-sabotage e2e-verdicts e2e-life e2e-history e2e-kind-smoke e2e-kind-runner e2e-explain e2e-adoption e2e-hosting e2e-shapes e2e-explore explore bench shard summary nightly

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/capsize, and link it as the plugin bin/kubectl-capsize
	go build -o bin/capsize ./cmd/capsize
	ln -sf capsize bin/kubectl-capsize

test: ## Run unit tests, property tests and examples
	go test ./...
	go -C examples/digitalocean test ./...

# The packages that start goroutines, or are shared by them. The simulated vSphere is left out, since
# govmomi's simulator has races of its own between a task and a read.
race-packages = ./framework ./internal/cli/explore ./internal/cli/suite ./internal/diagnose/collect ./internal/faults \
	./internal/host/... ./internal/hostapi ./internal/runner/... ./internal/sys/journal ./internal/sys/process \
	./internal/sys/relay ./internal/timeline

# With more than one thread, the detector can crash on synctest's timers: https://github.com/golang/go/issues/78156
test-race: ## Run the tests of concurrent code under the race detector, which needs a C compiler
	CGO_ENABLED=1 go test -race -cpu=1 $(race-packages)

lint: bin/golangci-lint ## Run golangci-lint on all code, tests too, and actionlint on the workflows
	bin/golangci-lint run
	$(example) ../../bin/golangci-lint run
	cd examples/digitalocean && ../../bin/golangci-lint run
	go tool -modfile=tools/actionlint.mod actionlint

bin/golangci-lint: tools/golangci-lint.mod
	go build -modfile=$< -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

vet: ## Run go vet
	go vet -tags e2e ./...
	$(example) go vet ./...
	go -C examples/digitalocean vet ./...

generate: ## Regenerate the JSON Schemas, and the CRDs and deep copies of the simulated vSphere
	go test ./internal/cli/validate -run TestTheSchemasFollowTheCode -update
	go tool -modfile=tools/controller-gen.mod controller-gen object crd:maxDescLen=0 paths=./fixtures/vsphere/internal/api/... output:crd:dir=fixtures/vsphere/manifests

bin/ginkgo: go.mod
	go build -o $@ github.com/onsi/ginkgo/v2/ginkgo

offline-images: build ## Build the kind backend's images with no registry
	bin/capsize offline-images $(release)

# The suite is compiled first, since a sealed run can fetch no module.
e2e: build bin/ginkgo $(if $(sealed),offline-images) ## Break real Cluster API and judge the quick set of scenarios, or with ALL=1 every one
	go test -c -tags e2e -o e2e/e2e.test ./e2e
	@exec $(if $(sealed),scripts/sealed.sh) $(if $(verbose),,$(follow)) bin/ginkgo $(if $(if $(verbose),$(NO_COLOR),1),--no-color) \
		--nodes=$(GINKGO_NODES) --timeout=$(GINKGO_TIMEOUT) --fail-on-pending --fail-on-empty --silence-skips \
		--focus=$(call quote,$(value GINKGO_FOCUS)) $(if $(value GINKGO_SKIP),--skip=$(call quote,$(value GINKGO_SKIP))) \
		--label-filter=$(call quote,$(value GINKGO_LABEL_FILTER)) \
		--output-dir=$(call absolute,$(ARTIFACTS)) --junit-report=junit.e2e_suite.1.xml $(GINKGO_ARGS) e2e/e2e.test -- -test.run='^TestE2E$$' \
		-e2e.config=$(call absolute,$(E2E_CONF_FILE)) -e2e.artifacts-folder=$(call absolute,$(ARTIFACTS)) \
		-e2e.skip-resource-cleanup=$(SKIP_RESOURCE_CLEANUP) -e2e.use-existing-cluster=$(USE_EXISTING_CLUSTER) \
		$(if $(E2E_KUBECONFIG),-e2e.kubeconfig=$(call absolute,$(E2E_KUBECONFIG))) \
		$(if $(BASELINE),-e2e.baseline=$(call absolute,$(BASELINE))) \
		-e2e.$(extra-clusters) -e2e.$(storage-versions-only) \
		-e2e.capi-version=$(call quote,$(CAPI_VERSION)) -e2e.backend=$(call quote,$(BACKEND)) -e2e.providers=$(call quote,$(PROVIDERS)) -e2e.all=$(if $(filter 1 true,$(ALL)),true,false)

test-e2e: e2e ## The same as e2e

e2e-runner: build ## Test the runner on real clusters: signals, crashes, starvation, two runs at once
	go test -tags e2e -count=1 -timeout=30m -v -skip '^Test(Defects|Sabotage|Verdicts|Kind|Adoption|Shape|Explain|Explore|Life|History)' ./test/acceptance

e2e-defects: build ## Switch on each bug in vsphere-sim and check that a scenario catches it
	go test -tags e2e -count=1 -timeout=30m -v -parallel=4 -run '^TestDefects$$' ./test/acceptance

e2e-sabotage: build ## See each expect of the catalogue fail, under a defect or a sabotage
	go test -tags e2e -count=1 -timeout=240m -v -parallel=8 -run '^TestSabotage' ./test/acceptance

e2e-verdicts: build ## Run scenarios that are not in the catalogue, and must not pass
	go test -tags e2e -count=1 -timeout=30m -v -parallel=3 -run '^TestVerdicts' ./test/acceptance

e2e-life: build ## Run the example scenarios, and catch the defects of scaling, upgrades and moves
	go test -tags e2e -count=1 -timeout=60m -v -parallel=2 -run '^TestLife' ./test/acceptance

e2e-history: build ## See scenarios fail on releases of Cluster API that had a bug, and pass on those with its fix
	go test -tags e2e -count=1 -timeout=120m -v -run '^TestHistory' ./test/acceptance

e2e-explain: build ## Make real hangs, explain them, and follow the way out
	go test -tags e2e -count=1 -timeout=40m -v -parallel=10 -run '^TestExplain' ./test/acceptance

e2e-adoption: build ## Use Capsize as a provider would: installed, vendored, and with credentials to keep
	go test -tags e2e -count=1 -timeout=40m -v -run '^TestAdoption' ./test/acceptance

e2e-hosting: build ## The quick part of e2e-adoption: managers, helpers, simulated machines and the cloud proxy
	go test -tags e2e -count=1 -timeout=20m -v -run '^TestAdoption' -skip 'OutsideTheCheckout|NoCredential' ./test/acceptance

e2e-shapes: build ## Run on a provider of other shapes, and on a cluster that holds someone else's
	go test -tags e2e -count=1 -timeout=30m -v -run '^TestShape' ./test/acceptance

e2e-explore: build ## Have explore find the two defects that no scenario catches, and replay what it writes
	go test -tags e2e -count=1 -timeout=90m -v -run '^TestExplore' ./test/acceptance

explore: build ## Explore each provider for EXPLORE_BUDGET, by default with the date as the seed
	@status=0; for provider in $(subst $(comma), ,$(PROVIDERS)); do \
		bin/capsize explore $(release) --provider="$$provider" --budget=$(EXPLORE_BUDGET) --seed=$(EXPLORE_SEED) \
			--shard=$(call quote,$(SHARD)) --$(extra-clusters) --$(storage-versions-only) $(EXPLORE_ARGS) \
			--artifacts=$(call quote,$(ARTIFACTS))/explore-"$$(basename "$$provider" .yaml)" || status=$$?; \
	done; exit $$status

bench: build ## Time Capsize against Cluster API's helpers, and an exploration against one fault at a time
	go test -tags e2e -c -o e2e/bench/bench.test ./e2e/bench
	cd e2e/bench && ./bench.test -test.timeout=3h -ginkgo.timeout=3h $(BENCH_ARGS)

shard: build $(if $(sealed),offline-images) ## Run share SHARD of the scenarios with the command
	$(if $(sealed),scripts/sealed.sh) bin/capsize run $(release) $(if $(verbose),-v) --backend=$(call quote,$(BACKEND)) --shard=$(call quote,$(SHARD)) --artifacts=$(call quote,$(ARTIFACTS)) \
		--$(extra-clusters) --$(storage-versions-only) $(foreach provider,$(subst $(comma), ,$(PROVIDERS)),--provider=$(call quote,$(provider)))

summary: build ## Merge the runs under ARTIFACTS into one report, in _report
	bin/capsize report $(baseline) $(if $(verbose),-v) $(call quote,$(ARTIFACTS))

e2e-kind-smoke: ## Run three scenarios on kind, in a sealed engine
	$(MAKE) e2e BACKEND=kind SEALED=1 ARTIFACTS=$(call quote,$(ARTIFACTS)/kind-smoke) GINKGO_NODES=3 \
		GINKGO_FOCUS='(teardown/clean/plain|node/hung-kubelet) .capd-docker|endpoint/deleted .vsphere-sim'

e2e-kind-runner: offline-images ## Test interruption, clean-up and early failures on kind, in a sealed engine
	go test -c -tags e2e -o bin/acceptance.test ./test/acceptance
	cd test/acceptance && ../../scripts/sealed.sh ../../bin/acceptance.test -test.v -test.timeout=30m -test.run='^TestKind'

nightly: ## Run what is too long for .ci/run
	$(MAKE) e2e ALL=1
	$(MAKE) e2e-verdicts
	$(MAKE) e2e-life
	$(MAKE) e2e-history
	$(MAKE) e2e-adoption
	$(MAKE) e2e-runner
	$(MAKE) e2e-sabotage
	$(MAKE) e2e-shapes
	$(MAKE) e2e-explain
	$(MAKE) explore
	$(MAKE) e2e-explore
	$(MAKE) e2e-kind-runner
	$(MAKE) e2e ALL=1 BACKEND=kind SEALED=1 GINKGO_TIMEOUT=6h
