needs: [go]
build: [[go, build, -buildvcs=false, -o, "{out}/", ./plugin, ./driver]]
plugin: { command: ["{out}/plugin"] }
driver: ["{out}/driver"]
