name: "__NAME__"
version: 0.1.0
sdk: rust
build: [cargo, build, --target-dir, target]
command: [target/debug/plugin]
permissions: []
