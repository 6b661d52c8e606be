name: "__NAME__"
build: [go, build, -buildvcs=false, -o, bin/plugin, .]
command: [bin/plugin]
