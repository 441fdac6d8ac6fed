# Tools install themselves, pinned, outside the checkout.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/deltad
PYTHON ?= python3
CONDA_INSTALL := micromamba create --yes --quiet --override-channels --channel conda-forge

GOLANGCI_VERSION := 2.12.2
GOLANGCI := $(CACHE)/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint
RUFF_VERSION := 0.17.8
RUFF := $(CACHE)/ruff-$(RUFF_VERSION)/bin/ruff
INTEROP_REQUIREMENTS := test/interop/requirements.txt
INTEROP_VENV := $(CACHE)/interop-$(firstword $(shell cksum $(INTEROP_REQUIREMENTS)))
# DuckDB's Delta extension is built for another DuckDB than the other suites use.
READERS_VENV := $(CACHE)/readers-$(firstword $(shell cksum test/interop/readers.txt))
# A delta-rs from before deletion vectors, column mapping and type widening.
OLDER_VENV := $(CACHE)/older-$(firstword $(shell cksum test/interop/older.txt))
UNITY_VENV := $(CACHE)/unity-$(firstword $(shell cksum test/unity/requirements.txt))
CLIENTS := test/clients
CLIENTS_VENV := $(CACHE)/clients-$(firstword $(shell cksum $(CLIENTS)/requirements.txt))
SUPERSET_VENV := $(CACHE)/superset-$(firstword $(shell cksum $(CLIENTS)/requirements-superset.txt))
CLIENT_PROGRAMS := $(CACHE)/client-programs-$(firstword $(shell cksum $(CLIENTS)/programs.txt))
CLIENT_JARS := $(CACHE)/client-jars-$(firstword $(shell cksum $(CLIENTS)/pom.xml))
NODE_MODULES := $(CACHE)/client-node-$(firstword $(shell cksum $(CLIENTS)/node-packages.txt))/node_modules
WITH_CLIENT_PROGRAMS := PATH="$(CLIENT_PROGRAMS)/bin:$$PATH" JAVA_HOME=$(CLIENT_PROGRAMS)/lib/jvm
# The machine's own Maven comes first, since its Java trusts the machine's certificates.
MAVEN := $(or $(shell command -v mvn),$(WITH_CLIENT_PROGRAMS) mvn)

SPARK_TESTS ?= ./test/spark/...
SPARK_REQUIREMENTS := test/spark/requirements.txt
SPARK_VENV := $(CACHE)/spark-$(firstword $(shell cksum $(SPARK_REQUIREMENTS)))
SPARK_JARS := $(CACHE)/spark-jars-$(firstword $(shell cksum test/spark/pom.xml))

BENCH_REQUIREMENTS := test/bench/requirements.txt
BENCH_VENV := $(CACHE)/bench-$(firstword $(shell cksum $(BENCH_REQUIREMENTS)))
BENCH_SPARK := $(if $(filter tpch-spark,$(ARGS)),$(SPARK_VENV)/installed $(SPARK_JARS)/installed)

POSTGRES_VERSION := 15.18
# PostgreSQL will not run as root, and the user that runs it instead cannot read root's home.
POSTGRES_CACHE := $(if $(filter 0,$(shell id -u)),/var/cache/deltad,$(CACHE))
POSTGRES_HOME := $(POSTGRES_CACHE)/postgres-$(POSTGRES_VERSION)
POSTGRES_BIN ?= $(or $(dir $(wildcard /usr/lib/postgresql/15/bin/initdb)),$(POSTGRES_HOME)/bin/)
# Only the tests of dumps run it.
NEWEST_POSTGRES_VERSION := 18.6
NEWEST_POSTGRES_BIN := $(POSTGRES_CACHE)/postgres-$(NEWEST_POSTGRES_VERSION)/bin/

MINIO_VERSION := 2025.01.20.14.49.07
MINIO := $(CACHE)/minio-$(MINIO_VERSION)/bin/minio
AZURITE_VERSION := 3.35.0
AZURITE := $(CACHE)/azurite-$(AZURITE_VERSION)/node_modules/.bin/azurite-blob
FAKE_GCS_VERSION := 1.56.1
FAKE_GCS := $(CACHE)/fake-gcs-server-$(FAKE_GCS_VERSION)/fake-gcs-server
KILLS ?= 6
ACKS ?= 0

# go.mod pins its driver. Debian keeps only the latest build of the browser, so that cannot be pinned.
CHROMIUM ?= chromium
SOAK ?= 10m

# The commits that were released. Each is built from the repository's history, to write warehouses that must still open.
RELEASES := ae14889
RELEASED := $(RELEASES:%=$(CACHE)/releases/deltad-%)

FUZZTIME ?= 10m
FUZZ ?= internal/sql/parser/FuzzLex internal/sql/parser/FuzzParse internal/copyformat/FuzzReader internal/datafile/FuzzReaders

# These packages share state between goroutines, and are tested with the race detector.
CONCURRENT := ^deltad/(server|web|exec|catalog|deltalog|objectstore|internal/engine|test/integration)(/|$$)

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
DIST = deltad-$(VERSION)-$(shell go env GOOS)-$(shell go env GOARCH)
# A static binary runs on any Linux.
STATIC = $(if $(filter linux,$(shell go env GOOS)),-linkmode external -extldflags -static)
# The first two keep a static binary from the parts of the C library that load others at run time. The last leaves out
# what Google's storage client needs only for gRPC.
TAGS := netgo,osusergo,disable_grpc_modules
# Every build takes the release's flags, so the tests run what ships and the dependencies compile once.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath -tags=$(TAGS)

.PHONY: bench build build-race dist release test-dist fuzz run test test-interop test-postgres test-bounds test-clients test-console test-soak test-spark test-stores test-superset test-unity test-upgrade lint tools

build:
	go build -o bin/deltad ./cmd/deltad

# Fills the build cache for `make test`, so that CI can compile with settings that the tests must not run with.
build-race:
	go build -race ./server ./web

release:
	go build -ldflags '-s -w $(STATIC) -X main.release=$(VERSION)' -o dist/deltad ./cmd/deltad

dist: release
	rm -rf dist/$(DIST)
	mkdir -p dist/$(DIST)/deploy
	cp -R dist/deltad README.md CHANGELOG.md docs dist/$(DIST)
	cp deploy/Dockerfile deploy/compose.yaml deploy/deltad.service deploy/deltad.yaml dist/$(DIST)/deploy
	tar -czf dist/$(DIST).tar.gz -C dist $(DIST)
	rm -rf dist/$(DIST)
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(DIST).tar.gz > $(DIST).tar.gz.sha256

test-dist: dist
	DELTAD_TEST_ARCHIVE=$(CURDIR)/dist/$(DIST).tar.gz go test -count 1 -tags $(TAGS),dist ./test/dist

# More flags: make run ARGS='--allow-location /data'
run: build
	bin/deltad serve $(ARGS)

test:
	go test $$(go list ./... | grep -Ev '$(CONCURRENT)')
	go test -race -timeout 20m $$(go list ./... | grep -E '$(CONCURRENT)')

test-interop: $(INTEROP_VENV)/installed $(OLDER_VENV)/installed $(READERS_VENV)/installed
	DELTAD_TEST_PYTHON=$(INTEROP_VENV)/bin/python DELTAD_TEST_OLDER=$(OLDER_VENV)/bin/python DELTAD_TEST_READERS=$(READERS_VENV)/bin/python \
	go test -count 1 -timeout 20m -tags $(TAGS),interop ./test/interop/...

test-clients: $(CLIENTS_VENV)/installed $(CLIENT_PROGRAMS)/installed $(CLIENT_JARS)/installed $(NODE_MODULES)/installed
	DELTAD_TEST_VENV=$(CLIENTS_VENV) DELTAD_TEST_PROGRAMS=$(CLIENT_PROGRAMS) DELTAD_TEST_JARS=$(CLIENT_JARS) \
	DELTAD_TEST_NODE_MODULES=$(NODE_MODULES) go test -count 1 -tags $(TAGS),clients -skip Superset ./$(CLIENTS) $(ARGS)

test-unity: $(UNITY_VENV)/installed $(MINIO)
	DELTAD_TEST_PYTHON=$(UNITY_VENV)/bin/python DELTAD_TEST_MINIO=$(MINIO) go test -count 1 -tags $(TAGS),unity ./test/unity $(ARGS)

test-upgrade: $(RELEASED)
	DELTAD_TEST_RELEASES="$(RELEASED)" go test -count 1 -tags $(TAGS),upgrade ./test/upgrade

$(CACHE)/releases/deltad-%:
	mkdir -p $@.source
	git archive --output $@.source/source.tar $*
	cd $@.source && tar -xf source.tar && go build -buildvcs=false -o $@ ./cmd/deltad
	rm -rf $@.source

test-bounds:
	go test -count 1 -timeout 20m -tags $(TAGS),bounds ./test/bounds $(ARGS)

test-soak:
	go test -count 1 -timeout 0 -v -tags $(TAGS),soak ./test/soak -duration $(SOAK)

# One target, briefly: make fuzz FUZZ=internal/sql/parser/FuzzLex FUZZTIME=20s
fuzz:
	for target in $(FUZZ); do \
		go test -run '^$$' -fuzz "^$${target##*/}\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x ./$${target%/*} || exit; \
	done

# The pages are kept as pictures with: make test-console SCREENSHOTS=/some/folder
test-console:
	command -v $(CHROMIUM) || { apt-get update -qq && apt-get install -qq --yes --no-install-recommends chromium fonts-liberation; }
	DELTAD_TEST_CHROMIUM=$(CHROMIUM) DELTAD_TEST_SCREENSHOTS=$(SCREENSHOTS) go test -count 1 -tags $(TAGS),console -run Browser ./web

test-superset: $(SUPERSET_VENV)/installed
	DELTAD_TEST_VENV=$(SUPERSET_VENV) go test -count 1 -tags $(TAGS),clients -run Superset ./$(CLIENTS)

# Only Spark as the server's engine: make test-spark SPARK_TESTS=./test/spark/connect
test-spark: $(SPARK_VENV)/installed $(SPARK_JARS)/installed $(MINIO)
	$(WITH_CLIENT_PROGRAMS) DELTAD_TEST_PYTHON=$(SPARK_VENV)/bin/python DELTAD_TEST_JARS=$(SPARK_JARS) DELTAD_TEST_MINIO=$(MINIO) \
	go test -count 1 -p 1 -timeout 60m -tags $(TAGS),spark $(SPARK_TESTS) $(ARGS)

$(SPARK_JARS)/installed: | $(CLIENT_PROGRAMS)/installed
	$(MAVEN) -q -B -f test/spark/pom.xml org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
		-DincludeGroupIds=io.delta,io.unitycatalog,org.apache.hadoop,software.amazon -DoutputDirectory=$(@D)
	touch $@

test-postgres: $(POSTGRES_BIN)initdb $(NEWEST_POSTGRES_BIN)pg_dump
	DELTAD_TEST_POSTGRES=$(POSTGRES_BIN) DELTAD_TEST_NEWEST_POSTGRES=$(NEWEST_POSTGRES_BIN) \
	go test -count 1 -timeout 0 -tags $(TAGS),differential ./test/differential $(ARGS)

$(NEWEST_POSTGRES_BIN)pg_dump:
	$(CONDA_INSTALL) --prefix $(dir $(@D)) postgresql=$(NEWEST_POSTGRES_VERSION)

$(POSTGRES_HOME)/bin/initdb:
	$(CONDA_INSTALL) --prefix $(dir $(@D)) postgresql=$(POSTGRES_VERSION)

test-stores: $(MINIO) $(AZURITE) $(FAKE_GCS) $(INTEROP_VENV)/installed
	go test -count 1 -timeout 20m -tags $(TAGS),stores -run FaultSweep ./exec
	$(WITH_CLIENT_PROGRAMS) DELTAD_TEST_MINIO=$(MINIO) DELTAD_TEST_AZURITE=$(AZURITE) DELTAD_TEST_GCS=$(FAKE_GCS) DELTAD_TEST_PYTHON=$(INTEROP_VENV)/bin/python \
	go test -count 1 -timeout $(if $(filter 0,$(ACKS)),60m,0) -tags $(TAGS),stores ./test/stores -kills $(KILLS) -acks $(ACKS) $(ARGS)

$(MINIO):
	$(CONDA_INSTALL) --prefix $(dir $(@D)) minio-server=$(MINIO_VERSION)

$(FAKE_GCS):
	GOBIN=$(@D) go install github.com/fsouza/fake-gcs-server@v$(FAKE_GCS_VERSION)

$(AZURITE): | $(CLIENT_PROGRAMS)/installed
	$(WITH_CLIENT_PROGRAMS) npm install --silent --prefix $(CACHE)/azurite-$(AZURITE_VERSION) azurite@$(AZURITE_VERSION)

# Some rows, smaller: make bench ARGS='merge copy-in --scale 0.1'
bench: build $(BENCH_VENV)/installed $(POSTGRES_BIN)initdb $(MINIO) $(BENCH_SPARK)
	@$(WITH_CLIENT_PROGRAMS) DELTAD_BENCH_CACHE=$(CACHE)/bench-data DELTAD_TEST_POSTGRES=$(POSTGRES_BIN) DELTAD_TEST_MINIO=$(MINIO) \
	DELTAD_BENCH_SPARK=$(SPARK_VENV)/bin/python DELTAD_TEST_JARS=$(SPARK_JARS) $(BENCH_VENV)/bin/python test/bench/main.py $(ARGS)

# The linter's cache holds paths, and so does what cgo leaves in the build cache. Those of another checkout may be gone,
# so each has its own cache, and a flag without effect that makes cgo run for it.
CHECKOUT = $(firstword $(shell pwd | cksum))
lint: $(GOLANGCI) $(RUFF)
	GOFLAGS="$$GOFLAGS -gcflags=deltad/internal/engine=-I=$(CHECKOUT)" GOLANGCI_LINT_CACHE=$(CACHE)/lint-$(CHECKOUT) $(GOLANGCI) run
	$(RUFF) check --no-cache .
	$(RUFF) format --no-cache --check .

# Each target installs what it needs. This one lets CI wait for the downloads while it compiles.
tools: $(RUFF) $(UNITY_VENV)/installed $(OLDER_VENV)/installed $(INTEROP_VENV)/installed $(READERS_VENV)/installed $(CLIENTS_VENV)/installed $(CLIENT_JARS)/installed $(NODE_MODULES)/installed $(AZURITE) $(MINIO) $(FAKE_GCS) $(GOLANGCI) $(NEWEST_POSTGRES_BIN)pg_dump

# Compiling it would take minutes.
$(GOLANGCI):
	$(CONDA_INSTALL) --prefix $(dir $(@D)) golangci-lint=$(GOLANGCI_VERSION)

$(RUFF):
	$(PYTHON) -m venv $(dir $(@D))
	$(@D)/pip install --quiet ruff==$(RUFF_VERSION)

$(INTEROP_VENV)/installed: REQUIREMENTS := $(INTEROP_REQUIREMENTS)
$(CLIENTS_VENV)/installed: REQUIREMENTS := $(CLIENTS)/requirements.txt
$(SUPERSET_VENV)/installed: REQUIREMENTS := $(CLIENTS)/requirements-superset.txt
$(SPARK_VENV)/installed: REQUIREMENTS := $(SPARK_REQUIREMENTS)
$(BENCH_VENV)/installed: REQUIREMENTS := $(BENCH_REQUIREMENTS)
$(READERS_VENV)/installed: REQUIREMENTS := test/interop/readers.txt
$(UNITY_VENV)/installed: REQUIREMENTS := test/unity/requirements.txt
$(OLDER_VENV)/installed: REQUIREMENTS := test/interop/older.txt
$(BENCH_VENV)/installed $(UNITY_VENV)/installed $(INTEROP_VENV)/installed $(OLDER_VENV)/installed $(READERS_VENV)/installed $(CLIENTS_VENV)/installed $(SUPERSET_VENV)/installed $(SPARK_VENV)/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile -r $(REQUIREMENTS)
	touch $@

$(CLIENT_PROGRAMS)/installed:
	$(CONDA_INSTALL) --prefix $(@D) -f $(CLIENTS)/programs.txt
	touch $@

$(CLIENT_JARS)/installed: | $(CLIENT_PROGRAMS)/installed
	$(MAVEN) -q -B -f $(CLIENTS)/pom.xml org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies -DoutputDirectory=$(@D)
	touch $@

$(NODE_MODULES)/installed: | $(CLIENT_PROGRAMS)/installed
	$(WITH_CLIENT_PROGRAMS) npm install --silent --prefix $(dir $(@D)) $$(cat $(CLIENTS)/node-packages.txt)
	touch $@
