# Tools install themselves, pinned, outside the checkout.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/deltad
PYTHON ?= python3

GOLANGCI_VERSION := v2.15.0
GOLANGCI := $(CACHE)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
RUFF_VERSION := 0.17.8
RUFF := $(CACHE)/ruff-$(RUFF_VERSION)/bin/ruff
INTEROP_REQUIREMENTS := test/interop/requirements.txt
INTEROP_VENV := $(CACHE)/interop-$(firstword $(shell cksum $(INTEROP_REQUIREMENTS)))

# These packages share state between goroutines, and are tested with the race detector.
CONCURRENT := ^deltad/(server|exec|catalog|deltalog|objectstore|internal/engine|test/integration)(/|$$)

.PHONY: build run test test-interop lint

build:
	go build -o bin/deltad ./cmd/deltad

# More flags: make run ARGS='--allow-location /data'
run: build
	bin/deltad serve $(ARGS)

test:
	go test $$(go list ./... | grep -Ev '$(CONCURRENT)')
	go test -race -timeout 20m $$(go list ./... | grep -E '$(CONCURRENT)')

test-interop: $(INTEROP_VENV)/installed
	DELTAD_TEST_PYTHON=$(INTEROP_VENV)/bin/python go test -count 1 -timeout 20m -tags interop ./test/interop/...

lint: $(GOLANGCI) $(RUFF)
	$(GOLANGCI) run
	$(RUFF) check --no-cache .
	$(RUFF) format --no-cache --check .

$(GOLANGCI):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

$(RUFF):
	$(PYTHON) -m venv $(dir $(@D))
	$(@D)/pip install --quiet ruff==$(RUFF_VERSION)

$(INTEROP_VENV)/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet -r $(INTEROP_REQUIREMENTS)
	touch $@
