a call knows its caller, stack, mode and time:
  - call: reference.context
    options: { thinking_mode: deep, timeout_ms: 25000 }
    gives:
      core_id: { $matches: . }
      plugin_name: reference
      data_dir: { $matches: /data/reference$ }
      settings: { $not: null }
      caller: operator
      stack_id: $stack
      thinking_mode: deep
      timeout_ms: { $between: [1, 25000] }
  - {
      call: reference.context,
      options: { stack_id: default },
      gives: { stack_id: default, thinking_mode: null },
    }

a client's traceparent reaches the tool:
  - call: reference.context
    options: { traceparent: &trace 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01 }
    gives: { traceparent: *trace }

progress arrives before the result:
  - call: reference.count
    input: { to: 1 }
    gives: { counted: 1 }
    progress: [{ done: 1, total: 1, message: step 1 }]
  - {
      call: reference.count,
      input: { to: 3 },
      options: { progress: false },
      gives: { counted: 3 },
      progress: [],
    }

a flood of progress does not lose the result:
  - {
      call: reference.count,
      input: { to: 5000 },
      gives: { counted: 5000 },
      progress: { $includes: { total: 5000 } },
    }

cancelling stops the handler:
  - { call: reference.wait, input: { key: $stack }, start: waiter }
  - cancel: waiter
  - {
      finish: waiter,
      fails: { code: 1, may_have_run: true },
      progress: [{ done: 0, total: null, message: waiting }],
    }
  - &stopped { call: reference.state, eventually: true, gives: { cancelled: { $includes: $stack } } }

the caller's deadline stops the handler:
  - { call: reference.wait, input: { key: $stack }, options: { timeout_ms: 1000 }, fails: { code: 4 } }
  - *stopped

a tool's own timeout applies, and frees its slot:
  - { call: reference.hurry, times: 20, fails: { code: 4, reason: DEADLINE_EXCEEDED } }
  - { call: reference.add, input: { a: 1, b: 1 }, gives: { result: 2 } }

slow handlers hold up neither other calls nor health checks:
  - { call: reference.block, input: { path: $file }, times: 15, start: blocker }
  - { call: reference.greet, input: { name: Ada }, gives: { text: "Hello, Ada!" } }
  - {
      rpc: admin.getStatus,
      eventually: true,
      gives:
        { plugins: { $includes: { name: reference, status: { $not: null }, health: { healthy: true } } } },
    }
  - touch: $file
  - { finish: blocker, gives: { $exactly: {} } }

calls made together each get their own answer:
  - together:
      - { call: reference.crash, input: { message: among others }, times: 3, fails: { code: 2 } }
      - { call: reference.add, input: { a: 1 }, times: 3, fails: { code: 3 } }
  - { call: reference.add, input: { a: $i, b: 0 }, times: 200, gives: { result: $i } }

a nested call has its parent's stack, and the plugin as its caller:
  - call: reference.invoke
    input: { member: tools.call, args: { tool: reference.context, input: {} } }
    options: { stack_id: default, timeout_ms: 25000 }
    gives: { value: { caller: "plugin:reference", stack_id: default, timeout_ms: { $between: [1, 25000] } } }

a nested call ends with its parent:
  - call: reference.invoke
    input: { member: tools.call, args: { tool: reference.wait, input: { key: $stack } } }
    options: { timeout_ms: 1500 }
    fails: { code: 4 }
  - *stopped

tools are listed and called with the language's own values:
  - { member: tools.list, args: { category: manners }, gives: [reference.greet] }
  - { member: tools.call, args: { tool: reference.add, input: { a: 2, b: 3 } }, gives: { result: 5 } }
  - {
      member: tools.call,
      args: { tool: reference.fail, input: { code: 9, message: inner } },
      fails: { code: 9, message: inner },
    }

a plugin changes its tools, and a watching client sees it:
  - together:
      - await_tool: reference.extra
      - { call: reference.offer, input: { name: extra } }
  - { call: reference.extra, gives: { offered: extra } }
  - { call: reference.greet, input: { name: Ada }, gives: { text: "Hello, Ada!" } }
