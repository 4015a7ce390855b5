# As Capsize is built, so that what they share compiles once.
export CGO_ENABLED ?= 0
# A checkout of cluster-api-provider-digitalocean that has bin/manager.
CAPDO ?=
ARTIFACTS ?= _artifacts
# The command. Inside Capsize's repository it is built from there, and elsewhere it comes from PATH.
CAPSIZE ?= $(if $(wildcard ../../cmd/capsize),../../bin/capsize,capsize)
# Scenarios and flags for it.
ARGS ?=

quote = '$(subst ','\'',$(1))'
capsize = CAPDO=$(call quote,$(CAPDO)) $(CAPSIZE)
flags = --provider capsize.yaml --artifacts $(call quote,$(ARTIFACTS)) $(ARGS)

.PHONY: e2e explore build test checkout

e2e: checkout build
	$(capsize) run $(flags)

explore: checkout build
	$(capsize) explore $(flags)

build:
	go build -o bin/fake-digitalocean .
ifeq ($(CAPSIZE),../../bin/capsize)
	$(MAKE) -C ../.. build
endif

test:
	go test ./...

checkout:
	@test -x $(call quote,$(CAPDO)/bin/manager) || { echo "CAPDO must name a checkout that has bin/manager" >&2; exit 2; }
