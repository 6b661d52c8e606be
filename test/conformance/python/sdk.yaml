needs: [python3]
build: [[make, --directory, "{root}", .tools/python/installed.txt]]
plugin: { command: ["{root}/.tools/python/bin/python", "{dir}/plugin.py"] }
driver: ["{root}/.tools/python/bin/python", driver.py]
env: { PYTHONPATH: "{root}/sdk-py/src" }
