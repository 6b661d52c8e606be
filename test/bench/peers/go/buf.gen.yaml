version: v2
clean: true
inputs:
  - directory: test/bench/peers/go
plugins:
  - local: .tools/go/protoc-gen-go
    out: test/bench/peers/go/gen
    opt: paths=source_relative
  - local: .tools/go/protoc-gen-go-grpc
    out: test/bench/peers/go/gen
    opt: paths=source_relative
