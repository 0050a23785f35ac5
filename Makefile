export CGO_ENABLED := 0
# The tag leaves out cloud clients that the embedded Temporal server never uses, and halves the first build.
TAGS := -tags=disable_grpc_modules
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -ldflags='-s -w -X github.com/infersweep/infersweep/internal/version.stamp=$(VERSION)'

.PHONY: build install demo test lint bench

build:
	go build $(TAGS) $(LDFLAGS) -o bin/infersweep ./cmd/infersweep

install:
	go install $(TAGS) $(LDFLAGS) ./cmd/infersweep

demo: build
	@sh scripts/demo.sh

# The end-to-end tests run a binary that Go's test cache cannot see, hence -count.
test: build
	INFERSWEEP_BINARY='$(CURDIR)/bin/infersweep' go test $(TAGS) -count=1 ./...

lint:
	go vet $(TAGS) ./...
	golangci-lint run
	ruff check .
	ruff format --check .
	mypy

# BENCH picks benchmarks by name, as in `make bench BENCH=Resume`.
BENCH ?= .
bench: build
	INFERSWEEP_BINARY='$(CURDIR)/bin/infersweep' go test $(TAGS) -run='^$$' -bench='$(BENCH)' -benchtime=1x -timeout=0 ./bench/...
