name: probe
node: index.js
permissions: [memory.read, memory.write, operations, tools.call]
config_schema:
  type: object
  properties:
    colour: { type: string, default: grey }
    size: { type: integer, default: 1 }
