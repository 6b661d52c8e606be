name: builtin
node: dist/index.js
# It acts as its caller, so it asks for no rights to the broker's services.
permissions: [network]
config_schema:
  type: object
  additionalProperties: false
  properties:
    http_allow:
      description: Non-public addresses and CIDR ranges that http.request may reach
      type: array
      items: { type: string, pattern: "^([0-9.]+|[0-9a-fA-F.]*:[0-9a-fA-F:.]*)(/[0-9]{1,3})?$" }
      default: []
    http_max_response_bytes:
      description: The largest body that http.request reads, after decompression
      type: integer
      minimum: 1
      default: 5242880
