name: "__NAME__"
version: 0.1.0
sdk: go
build: [go, build, -buildvcs=false, -o, bin/plugin, .]
command: [bin/plugin]
permissions: []
