# The git ref of the last release, whose protos every later version has to keep working.
RELEASED_REF := fed12574523f98f5657b6c301d4de27971728a59

SHELL := bash
export PATH := $(CURDIR)/node_modules/.bin:$(CURDIR)/.tools/conda/bin:$(PATH)

NODE_LIBRARIES := node_modules/.package-lock.json
PYTHON_BIN := .tools/python/bin
PYTHON_TOOLS := .tools/python/installed.txt
GO_TOOLS := .tools/go/installed.txt
GO_BENCH := test/bench/peers/go
GO_SOURCES := sdk-go templates/go test/conformance/go test/api/typed/clients $(GO_BENCH)
MODELS := .tools/model/embedding.gguf
REPORTS := .tools/reports
NODE_24_BIN := .tools/node24/bin

# Where `generate` writes: the checkout, or a scratch folder to compare the checkout with.
OUT := .
SDK_PY_GEN := sdk-py/src/tenon_sdk/gen
SOURCES_GEN := plugins/examples/sources/gen
SOURCES_SERVICES := $(foreach name,plugin memory trust,tenon/v1/$(name).proto)
CHECKSUM := plugins/examples/checksum
JAVA_FORMAT := .tools/java/google-java-format-1.28.0-all-deps.jar
JAVA_SOURCES = $(shell find sdk-java/src templates/java/src test/conformance/java test/bench/peers/java test/sdk/java test/api/typed/clients -name '*.java' ! -name Reason.java)
RUST_CRATES := $(CHECKSUM) sdk-rust test/conformance/rust test/bench/peers/rust
RUST_FILES := $(wildcard templates/rust/*/*.rs test/sdk/rust/*.rs)

# $(call when-installed,TOOL,TARGET) makes TARGET, or says why it does not. With CI=true that is an error.
when-installed = @missing=$$(scripts/missing $(1)) && if [ -n "$$missing" ]; \
	then echo "Skipping $(2), which needs $$missing: not installed."; else $(MAKE) $(2); fi

# $(call reporting-to,NAME) has vitest write a JUnit report as well.
reporting-to = --reporter=default --reporter=junit --outputFile.junit=$(REPORTS)/$(1).xml

# A test that runs any other program has this tag, from needs() in test/support/toolchains.ts.
NODE_ONLY := --project sqlite --tags-filter '!toolchain'
QUICK := --project sqlite --tags-filter '!toolchain && !endurance'

# Reading extra certificates takes Node longer than the rest of its start, and these tests start a thousand.
loopback-only = NODE_EXTRA_CA_CERTS=

# Where sqlite3 has to be compiled, it takes every core and the running Node's headers, if it has them.
compiling-locally = prefix=$$(node -p 'path.resolve(process.execPath, "../..")') && \
	if [ -f "$$prefix/include/node/common.gypi" ]; then export npm_config_nodedir="$$prefix"; fi && JOBS=max

MAKEFLAGS += --no-print-directory
.DELETE_ON_ERROR:
.PHONY: help build demo test bench soak fuzz check check-typescript check-protos check-generated check-python \
	format format-python test-python generate generate-python
.PHONY: check-go format-go generate-go check-java format-java
.PHONY: check-rust format-rust test-model test-install test-node24 test-all test-endurance test-toolchains test-postgres test-console

help: ## List the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{ printf "%-16s %s\n", $$1, $$2 }'

build: $(NODE_LIBRARIES) ## Install the libraries and compile
	@npm run --silent build

demo: build ## Show the broker and two example plugins at work, in a temporary home
	@tsx scripts/demo.ts

test: build ## Run the quick tests that need only Node; FILES=... runs some
	$(loopback-only) vitest run $(QUICK) $(call reporting-to,vitest) $(FILES)
	@echo "make test-all also runs the tests that were skipped here."

test-all: test test-endurance test-toolchains $(addprefix try-test-,python postgres console node24 install released) ## Run every test

# try-TARGET makes TARGET if the programs that it NEEDS are installed.
try-test-python: NEEDS = python3
try-test-postgres: NEEDS = postgres
try-test-console: NEEDS = chromium
try-test-node24: NEEDS = node24
try-test-install try-test-released: NEEDS = npm git tar
try-%: build
	$(call when-installed,$(NEEDS),$*)

test-endurance: build ## Run the tests that kill or flood a daemon over and over
	$(loopback-only) vitest run $(NODE_ONLY) --tags-filter endurance $(call reporting-to,endurance) $(FILES)

test-toolchains: build ## Run the tests that need other programs, such as Python, Go or bubblewrap
	vitest run --project sqlite --tags-filter toolchain $(call reporting-to,toolchains) $(FILES)

test-postgres: build ## Run the tests of all that is stored on PostgreSQL, and those of several brokers
	$(loopback-only) vitest run --project postgres $(call reporting-to,postgres) $(FILES)

test-console: build ## Test the console in Chromium; SCREENSHOTS=folder keeps pictures of it
	$(loopback-only) vitest run --project console $(call reporting-to,console) $(FILES)

test-python: build $(PYTHON_TOOLS)
	$(PYTHON_BIN)/pytest sdk-py --quiet --junit-xml=$(REPORTS)/pytest.xml

test-node24: build ## Run the tests that need only Node, on Node 24
	@[ -x $(NODE_24_BIN)/node ] || { echo "test-node24 needs Node 24 in $(NODE_24_BIN). .ci/run shows one way to install it."; exit 1; }
	PATH="$(CURDIR)/$(NODE_24_BIN):$$PATH" $(loopback-only) vitest run $(NODE_ONLY) $(call reporting-to,node24) $(FILES)

test-install: $(NODE_LIBRARIES) ## Install Tenon and each SDK outside the checkout, and use them
	@$(compiling-locally) vitest run --config test/install/vitest.config.ts $(call reporting-to,install)

.PHONY: test-released
test-released: build ## Test today's daemon with what each release stored, and with its clients and plugins
	@$(compiling-locally) vitest run --config test/released/vitest.config.ts $(call reporting-to,released) $(FILES)

test-model: build ## Test against llama.cpp's server with two small real models (downloads 360 MB)
	@command -v llama-server >/dev/null || { echo "test-model needs llama-server, from llama.cpp, on the PATH."; exit 1; }
	@$(MAKE) --silent $(MODELS)
	vitest run --config test/models/real/vitest.config.ts --reporter=verbose

bench: build ## Measure speed; SUITE=name runs one suite, and JOBS=name,name some jobs of fairness
	@tsx test/bench/main.ts $(SUITE)

soak: build ## Run mixed load while plugins are harmed; MINUTES=10, SEED=1. KILLS=1000 kills the daemon instead
	@tsx test/soak/$(if $(KILLS),kills.ts --kills $(KILLS),main.ts) $(if $(MINUTES),--minutes $(MINUTES)) $(if $(SEED),--seed $(SEED))

fuzz: build ## Fuzz the parsers, schemas and expressions; MINUTES=10 and SEED=1 by default
	@$(loopback-only) tsx test/fuzz/main.ts $(if $(MINUTES),--minutes $(MINUTES)) $(if $(SEED),--seed $(SEED))

check: check-typescript check-protos check-generated ## Check format, lint, types, the protos and the generated code
	$(call when-installed,python3,check-python)
	$(call when-installed,go,check-go)
	$(call when-installed,mvn,check-java)
	$(call when-installed,cargo,check-rust)

check-typescript: build
	biome ci --error-on-warnings
	tsx scripts/check-imports.ts
	tsc --project scripts
	tsc --project console
	tsc --project test/sdk

check-protos: $(NODE_LIBRARIES)
	buf lint proto
	buf format --diff --exit-code proto
ifdef RELEASED_REF
	buf breaking proto --against "$$(git rev-parse --git-common-dir)#format=git,ref=$(RELEASED_REF),subdir=proto"
else
	@echo "Skipping buf breaking: nothing is released yet."
endif

check-generated: $(NODE_LIBRARIES)
	@fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && $(MAKE) generate OUT="$$fresh" && \
	for path in $$(cd "$$fresh" && find . -name gen -prune -print -o -type f -print); do \
		diff -rq -x __pycache__ "$$path" "$$fresh/$$path" || \
			{ echo "$$path is stale. Run: make generate"; exit 1; }; \
	done

check-python: $(PYTHON_TOOLS)
	$(PYTHON_BIN)/ruff check
	$(PYTHON_BIN)/ruff format --check
	$(PYTHON_BIN)/mypy

check-go:
	"$$(go env GOROOT)/bin/gofmt" -d $(GO_SOURCES)
	go -C sdk-go vet ./... ./testdata/probe ./testdata/remote
	go -C test/conformance/go vet ./...
	go -C $(GO_BENCH) vet ./...

check-java: $(JAVA_FORMAT)
	java -jar $(JAVA_FORMAT) --dry-run --set-exit-if-changed $(JAVA_SOURCES)
	MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn -q -B -f sdk-java package checkstyle:check
	javac -encoding UTF-8 -Xlint:all -Werror -d sdk-java/target/lint -cp 'sdk-java/target/tenon-sdk.jar:sdk-java/target/lib/*' \
		test/conformance/java/*.java test/bench/peers/java/*.java templates/java/src/main/java/plugin/*.java

check-rust: export CARGO_BUILD_BUILD_DIR := $(CURDIR)/.tools/cargo
check-rust:
	rustfmt --check --edition 2024 $(RUST_FILES)
	for crate in $(RUST_CRATES); do \
		(cd $$crate && cargo fmt --check && cargo clippy --locked --all-targets -- --deny warnings) || exit 1; \
	done

format: $(NODE_LIBRARIES) ## Format the source
	biome check --write
	buf format --write proto
	$(call when-installed,python3,format-python)
	$(call when-installed,go,format-go)
	$(call when-installed,mvn,format-java)
	$(call when-installed,cargo,format-rust)

format-python: $(PYTHON_TOOLS)
	$(PYTHON_BIN)/ruff check --fix-only
	$(PYTHON_BIN)/ruff format

format-go:
	"$$(go env GOROOT)/bin/gofmt" -w $(GO_SOURCES)

format-java: $(JAVA_FORMAT)
	java -jar $(JAVA_FORMAT) --replace $(JAVA_SOURCES)

format-rust:
	rustfmt --edition 2024 $(RUST_FILES)
	for crate in $(RUST_CRATES); do (cd $$crate && cargo fmt) || exit 1; done

generate: $(NODE_LIBRARIES) ## Generate code from proto/ and from the list of error reasons
	tsx scripts/generate-reasons.ts "$(OUT)"
	buf generate --output "$(OUT)"
	tsx scripts/generate-codec.ts "$(OUT)"
	@mkdir -p "$(OUT)/$(CHECKSUM)/gen/tenon/v1" && cp proto/tenon/v1/{plugin,tools}.proto "$(OUT)/$(CHECKSUM)/gen/tenon/v1"
	@for gen in "$(OUT)"/sdk-{java,rust}/gen; do \
		rm -rf "$$gen" && mkdir -p "$$gen/tenon/v1" && cp proto/tenon/v1/*.proto "$$gen/tenon/v1" || exit 1; \
	done
	$(call when-installed,python3,generate-python)
	$(call when-installed,go,generate-go)

# The example needs the messages of tools.proto, but not its service.
generate-python: PROTOC = PATH="$(CURDIR)/$(PYTHON_BIN):$$PATH" python -m grpc_tools.protoc --proto_path=proto
generate-python: GEN = "$(OUT)/$(SOURCES_GEN)"
generate-python: SDK_GEN = "$(OUT)/$(SDK_PY_GEN)"
generate-python: $(PYTHON_TOOLS)
	@rm -rf $(GEN) && mkdir -p $(GEN)
	@$(PROTOC) --python_out=$(GEN) --pyi_out=$(GEN) $(SOURCES_SERVICES) tenon/v1/tools.proto
	@$(PROTOC) --grpc_python_out=$(GEN) --mypy_grpc_out=quiet:$(GEN) $(SOURCES_SERVICES)
	@rm -rf $(SDK_GEN) && mkdir -p $(SDK_GEN)
	@$(PROTOC) --python_out=$(SDK_GEN) --pyi_out=$(SDK_GEN) proto/tenon/v1/*.proto
	@perl -pi -e 's/^from tenon\.v1 /from tenon_sdk.gen.tenon.v1 /' $(SDK_GEN)/tenon/v1/*
	@find $(SDK_GEN) -type d -exec sh -c 'touch "$$0/__init__.py"' {} ';'

generate-go: $(NODE_LIBRARIES) $(GO_TOOLS)
	buf generate --template sdk-go/buf.gen.yaml --output "$(OUT)"
	buf generate --template $(GO_BENCH)/buf.gen.yaml --output "$(OUT)"

$(NODE_LIBRARIES): package-lock.json
	@echo "Installing the libraries. Where sqlite3 has to be compiled, that takes a few minutes."
	@$(compiling-locally) npm ci --include=dev --no-audit --no-fund

$(PYTHON_TOOLS): scripts/python-tools.txt
	python3 -m venv --clear .tools/python
	$(PYTHON_BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@cp $< $@

.tools/mcp-servers/installed.txt: test/plugins/mounts/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@cp $< $@

$(MODELS): test/models/real/prepare.py test/models/real/requirements.txt
	python3 -m venv $(@D)/python
	$(@D)/python/bin/python -m pip install --quiet --disable-pip-version-check --requirement test/models/real/requirements.txt
	$(@D)/python/bin/python test/models/real/prepare.py $(@D)

$(GO_TOOLS): scripts/go-tools.txt
	GOBIN="$(CURDIR)/$(@D)" xargs -n 1 go install < $<
	@cp $< $@

$(JAVA_FORMAT):
	mvn -q -B -f sdk-java dependency:copy -DoutputDirectory="$(CURDIR)/$(@D)" \
		-Dartifact=com.google.googlejavaformat:google-java-format:1.28.0:jar:all-deps
