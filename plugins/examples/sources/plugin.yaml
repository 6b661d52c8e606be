name: sources
build: [sh, build.sh]
command: [.venv/bin/python, main.py]
env:
  PYTHONPATH: gen
  PYTHONUNBUFFERED: "1"
permissions: [memory.write, trust.write]
config_schema:
  type: object
  additionalProperties: false
  properties:
    caution:
      description: How many evenly split claims every source starts with. More makes trust move more slowly.
      type: number
      exclusiveMinimum: 0
      default: 2
