needs: [node]
plugin: { node: "{dir}/plugin.ts" }
driver: [node, --import, tsx, driver.ts]
