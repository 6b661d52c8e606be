export PATH := $(CURDIR)/node_modules/.bin:$(PATH)

.PHONY: help build test check format generate

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{ printf "%-14s %s\n", $$1, $$2 }'

node_modules/.package-lock.json: package-lock.json
	JOBS=max npm ci

build: node_modules/.package-lock.json ## Install the libraries and compile
	tsc --build

test: build ## Run every test
	vitest run

check: build ## Check format, lint, types, the protos and the generated code
	biome ci --error-on-warnings
	buf lint proto
	buf format --diff --exit-code proto

format: node_modules/.package-lock.json ## Format the source
	biome check --write
	buf format --write proto

generate: node_modules/.package-lock.json ## Generate code from proto/
	buf generate
