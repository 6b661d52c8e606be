needs: [cargo]
build: [[cargo, build, --locked, --target-dir, "{out}"]]
plugin: { command: ["{out}/debug/plugin"] }
driver: ["{out}/debug/driver"]
env: { CARGO_BUILD_BUILD_DIR: "{root}/.tools/cargo" }
