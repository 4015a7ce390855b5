# As Capsize is built, so that what they share compiles once.
export CGO_ENABLED ?= 0
GINKGO_FOCUS ?=

.PHONY: build chaos e2e

build:
	go build -o bin/shoebox .

# Capsize as a binary.
chaos: build
	capsize run --provider capsize.yaml

# Capsize as a library, in the provider's own suite.
e2e: build
	go test -count=1 -timeout=1h -v ./test/e2e -ginkgo.focus='$(GINKGO_FOCUS)' -ginkgo.fail-on-empty
