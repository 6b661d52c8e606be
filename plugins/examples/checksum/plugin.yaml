name: checksum
build: [cargo, build, --locked]
command: [target/debug/checksum]
permissions: []
