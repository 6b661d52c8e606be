version: v2
clean: true
inputs:
  - directory: proto
plugins:
  - local: .tools/go/protoc-gen-go
    out: sdk-go/gen
    opt: paths=source_relative
  - local: .tools/go/protoc-gen-go-grpc
    out: sdk-go/gen
    opt: paths=source_relative
