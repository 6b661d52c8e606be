numbers come back as written:
  - call: reference.echo
    input_json: '{"id": 9007199254740993, "n": 1}'
    gives: { $matches: '^\{"id": ?9007199254740993, ?"n": ?1\}$' }
  - call: reference.echo
    input_json: '{"a": [-123456789012345678901234567890, 0.1, 1.0]}'
    gives: { $matches: '\[-123456789012345678901234567890, ?0\.1, ?1\.0\]' }

every kind of value survives:
  - call: reference.echo
    input: &values { a: null, b: [true, false, [], {}], "": { camelCase: -0.5, snake_case: "" } }
    gives: { $exactly: *values }

text is kept, in any script:
  - call: reference.repeat
    input: { text: &text "é e\u0301 本 שלום 👩‍👩‍👧 \0 \u2028 <&> \"\\\r\n", times: 1 }
    gives: { text: *text }
  - { call: reference.echo, input: { 鍵🔑: *text }, gives: { 鍵🔑: *text } }

a payload may pass the 4 MiB that gRPC takes by default:
  - { call: reference.echo, input: &large { text: { $repeat: [x, 4500000] } }, gives: *large }

text outside ASCII is not inflated past the limit:
  - {
      call: reference.repeat,
      input: { text: 本, times: 1500000 },
      gives: { text: { $repeat: [本, 1500000] } },
    }

large payloads side by side are split into batches:
  - { call: reference.echo, times: 12, input: &part { i: $i, text: { $repeat: [x, 900000] } }, gives: *part }

a payload past the limit fails only its call:
  - { call: reference.block, input: { path: $file }, start: bystander }
  - call: reference.echo
    input: { text: { $repeat: [x, 4999990] } }
    fails: { code: 8, may_have_run: false, message: &limit { $matches: max_payload_bytes } }
  - { call: reference.repeat, input: { text: x, times: 4999990 }, fails: { code: 8, message: *limit } }
  - { call: reference.repeat, input: { text: x, times: 20000000 }, fails: { code: 8, message: *limit } }
  - {
      call: reference.echo,
      input: { text: { $repeat: [x, 20000000] } },
      fails: { code: 8, may_have_run: false },
    }
  - touch: $file
  - finish: bystander
