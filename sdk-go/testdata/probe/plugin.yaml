name: probe
build: [go, build, -buildvcs=false, -o, bin/probe, .]
command: [bin/probe]
