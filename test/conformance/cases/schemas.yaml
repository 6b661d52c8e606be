a derived schema names its dialect, its fields and their defaults:
  - rpc: tools.listTools
    request: { category: manners }
    gives:
      tools:
        - id: reference.greet
          definition:
            title: Greeter
            description: Greet someone.
            readOnly: true
            idempotent: true
            inputSchema:
              $schema: &dialect { $matches: "json-schema.org/draft(-07|/2019-09|/2020-12)/schema" }
              type: object
              required: [name]
              properties:
                name: { type: string }
                greeting: { type: string, default: Hello }
                times: { type: integer, default: 1 }
                tags: { $not: null }
            outputSchema:
              { $schema: *dialect, type: object, required: [text], properties: { text: { type: string } } }

defaults are filled in, and a zero is not taken for a missing value:
  - { call: reference.greet, input: { name: Ada }, gives: { $exactly: { text: "Hello, Ada!" } } }
  - {
      call: reference.greet,
      input: { name: Ada, greeting: Hi, times: 2, tags: [a] },
      gives: { text: "Hi, Ada! Hi, Ada!" },
    }
  - { call: reference.greet, input: { name: Ada, greeting: "" }, gives: { text: ", Ada!" } }
  - { call: reference.greet, input: { name: Ada, times: 0 }, gives: { text: "" } }

an integer may be written with a fraction or an exponent:
  - { call: reference.add, input_json: '{"a": 1.0, "b": 2e1}', gives: { $matches: '^\{"result": ?21\}$' } }

a bad input is refused before the plugin sees it:
  - call: reference.greet
    fails: { code: 3, reason: INVALID_INPUT, may_have_run: false, message: { $matches: name } }
  - { call: reference.add, input: { a: "1", b: 2 }, fails: { code: 3, violations: [{ path: /a }] } }
  - { call: reference.add, input: { a: 1, b: 2.5 }, fails: { code: 3, violations: [{ path: /b }] } }
  - { call: reference.greet, input: { name: Ada, tags: [1] }, fails: { code: 3, reason: INVALID_INPUT } }
  - { call: reference.echo, input_json: "{", fails: { code: 3, may_have_run: false } }

a result that is not an object is wrapped, and its schema says so:
  - { call: reference.add, input: { a: 1, b: 2 }, gives: { $exactly: { result: 3 } } }
  - { call: reference.add, input: { a: 1, b: -1 }, gives: { $exactly: { result: 0 } } }
  - { call: reference.split, input: { text: a b }, gives: { $exactly: { result: [a, b] } } }
  - { call: reference.nothing, gives: { result: null } }
  - rpc: tools.listTools
    gives:
      tools:
        $includes:
          id: reference.add
          definition:
            { outputSchema: { $schema: *dialect, type: object, properties: { result: { type: integer } } } }

an output that breaks its schema fails the call:
  - { call: reference.misreport, fails: { code: 13, reason: INVALID_OUTPUT, may_have_run: true } }
