binary values are base64 both ways:
  - { call: reference.reverse, input: { data: +/8AAQ== }, gives: { data: AQD/+w== } }
  - { call: reference.reverse, input: { data: "" }, gives: { data: "" } }
  - { call: reference.reverse, input: { data: "not base64!" }, fails: { code: 3 } }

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
