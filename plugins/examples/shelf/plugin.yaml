name: shelf
node: index.ts
permissions: [memory.write]
config_schema:
  type: object
  additionalProperties: false
  properties:
    yearly_goal:
      description: How many books to finish each year.
      type: integer
      minimum: 1
      default: 12
