a tool chooses its code, message, violations and details:
  - call: reference.fail
    input: { code: 5, message: "Kein Buch: 100% 本\nat all" }
    fails:
      code: 5
      message: "Kein Buch: 100% 本\nat all"
      reason: TOOL_FAILED
      may_have_run: true
      violations: [{ path: /code, message: chosen }]
      details_json: { $matches: '^\{"chosen": ?true\}$' }

a code that the transport also uses stays the tool's own:
  - {
      call: reference.fail,
      input: { code: 1, message: mine },
      fails: { code: 1, reason: TOOL_FAILED, message: mine },
    }
  - {
      call: reference.fail,
      input: { code: 4, message: mine },
      fails: { code: 4, reason: TOOL_FAILED, message: mine },
    }
  - {
      call: reference.fail,
      input: { code: 12, message: mine },
      fails: { code: 12, reason: TOOL_FAILED, message: mine },
    }
  - {
      call: reference.fail,
      input: { code: 14, message: mine },
      fails: { code: 14, reason: TOOL_FAILED, message: mine },
    }

an exception fails only its call, and its trace goes to the log:
  - { call: reference.block, input: { path: $file }, start: bystander }
  - call: reference.crash
    input: { message: out of cheese }
    fails: { code: 2, reason: TOOL_FAILED, message: { $matches: '^[^\n]*out of cheese$' } }
  - touch: $file
  - finish: bystander
  - rpc: admin.readPluginLog
    request: { name: reference }
    eventually: true
    gives: { $includes: { lines: { $includes: { $matches: '\.(ts|py|go|java|rs)\b.*\d' } } } }

an unknown tool is not found:
  - { call: reference.absent, fails: { code: 5, reason: TOOL_NOT_FOUND, may_have_run: false } }
