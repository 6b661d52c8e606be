binary values are base64 for a caller that sends and takes text:
  - { call: reference.reverse, input: { data: +/8AAQ== }, gives: { data: AQD/+w== } }
  - { call: reference.reverse, input: { data: "" }, gives: { data: "" } }
  - { call: reference.reverse, input: { data: "not base64!" }, fails: { code: 3 } }

binary values travel as bytes:
  - rpc: tools.callTool
    request:
      tool: reference.reverse
      acceptsBinary: true
      input: { json: '{"data":""}', binaryValues: [{ path: /data, data: { $bytes: stressed } }] }
    gives: { output: { binaryValues: [{ path: /data, data: desserts }] } }

either side may be base64:
  - rpc: tools.callTool
    request: { tool: reference.reverse, acceptsBinary: true, inputJson: '{"data":"YWJj"}' }
    gives: { output: { binaryValues: [{ path: /data, data: cba }] } }
  - rpc: tools.callTool
    request:
      tool: reference.reverse
      input: { json: '{"data":""}', binaryValues: [{ path: /data, data: { $bytes: abc } }] }
    gives: { output: { data: Y2Jh } }

binary values may lie anywhere, and be large or empty:
  - rpc: tools.callTool
    request:
      tool: reference.bundle
      acceptsBinary: true
      input:
        json: '{"parts":[{"name":"","data":""},{"name":"b","data":"dHdv"},{"name":"c","data":""}],"extras":{"a/~b":""}}'
        binaryValues:
          - { path: /extras/a~1~0b, data: { $bytes: extra } }
          - { path: /parts/0/data, data: { $bytes: { $repeat: [x, 1500000] } } }
          - { path: /parts/2/data, data: { $bytes: "" } }
    gives:
      output:
        binaryValues:
          - { path: /parts/0/data, data: { $repeat: [x, 1500000] } }
          - { path: /parts/1/data, data: two }
          - { path: /parts/2/data, data: "" }
          - { path: /extras/a~1~0b, data: extra }

a handler that does not ask for bytes gets their base64:
  - rpc: tools.callTool
    request:
      tool: reference.greet
      acceptsBinary: true
      input: { json: '{"name":""}', binaryValues: [{ path: /name, data: { $bytes: Ada } }] }
    gives: { output: { text: "Hello, QWRh!" } }
  - rpc: tools.callTool
    request:
      tool: reference.echo
      input:
        { json: '{"n":9007199254740993,"a":[""]}', binaryValues: [{ path: /a/0, data: { $bytes: Ada } }] }
    gives: { output: { a: [QWRh] } }

a caller sends and takes bytes:
  - {
      member: tools.call_binary,
      args: { tool: wire.mirror, texts: [one, "", "twö"] },
      gives: [one, "", "twö"],
    }
  - member: tools.call_binary
    args: { tool: wire.mirror, texts: [{ $repeat: [x, 1500000] }] }
    gives: [{ $repeat: [x, 1500000] }]

an image is an MCP content block:
  - call: reference.picture
    gives: { _content: [{ type: image, mimeType: image/png, data: AQID }] }

a file is an embedded resource:
  - call: reference.attachment
    gives:
      _content:
        - type: resource
          resource: { uri: "file:///my%20data.bin", mimeType: application/octet-stream, blob: AQID }

a tool declares its examples:
  - rpc: tools.listTools
    request: { id: reference.greet }
    gives: { tools: [{ definition: { examples: [{ name: Ada }] } }] }
