a plugin connects over the Unix socket and says what it is:
  - rpc: admin.listPlugins
    gives:
      plugins:
        $includes:
          name: reference
          state: active
          version: 1.2.3
          description: The reference plugin
          capabilities: [conformance]
          commands: [{ name: say, summary: Print the arguments }]
          restarts: 0
          warnings: []

state outlives a reload, and services work during deactivation:
  - { call: reference.state, gives: { activations: 1, deactivations: 0 } }
  - { rpc: admin.reloadPlugin, request: { name: reference } }
  - { call: reference.state, gives: { activations: 2, deactivations: 1 } }
  - call: reference.invoke
    input: { member: list_memories }
    gives: { value: [{ kind: raw, content: deactivated, source: "plugin:reference" }] }

a failed activation says why, and is not followed by deactivation:
  - { rpc: admin.unloadPlugin, request: { name: reference } }
  - { rpc: admin.setPluginConfig, request: { name: reference, key: refuse, valueJson: "true" } }
  - { rpc: admin.loadPlugin, request: { name: reference }, fails: { message: { $matches: told to refuse } } }
  - { rpc: admin.unloadPlugin, request: { name: reference } }
  - { rpc: admin.setPluginConfig, request: { name: reference, key: refuse } }
  - { rpc: admin.loadPlugin, request: { name: reference } }
  - { call: reference.state, gives: { activations: 3, deactivations: 2, context_changes: 0 } }

a change of config, secret or stack reaches the running plugin:
  - { call: reference.context, input: { key: shade }, gives: { config: unset, secret: null } }
  - {
      rpc: admin.setPluginConfig,
      request: { name: reference, key: shade, valueJson: '{"deep": [1, false]}' },
    }
  - { rpc: admin.setPluginSecret, request: { name: reference, key: shade, value: open sesame } }
  - call: reference.context
    input: { key: shade }
    gives: { config: { deep: [1, false] }, secret: open sesame, active_stack_id: $stack }
  - { rpc: admin.setPluginConfig, request: { name: reference, key: shade, valueJson: "false" } }
  - rpc: stacks.detachStack
  - {
      call: reference.context,
      input: { key: shade },
      gives: { config: false, active_stack_id: null, stack_id: null },
    }
  - { call: reference.state, eventually: true, gives: { context_changes: { $between: [4, 1000] } } }

health and the status hook show in the status:
  - { rpc: admin.setPluginConfig, request: { name: reference, key: sick, valueJson: '"a cold"' } }
  - rpc: admin.getStatus
    eventually: true
    gives:
      plugins:
        $includes:
          health: { healthy: false, message: a cold, details: { sick: true } }
          status: { activations: { $between: [1, 3] }, core_id: { $matches: . } }
  - { rpc: admin.setPluginConfig, request: { name: reference, key: sick } }
  - {
      rpc: admin.getStatus,
      eventually: true,
      gives: { plugins: { $includes: { name: reference, health: { healthy: true } } } },
    }

a command gets its arguments unparsed, and gives output and an exit code:
  - command: say
    args: [--help, two words, "", 本]
    directory: /some/where
    gives: { stdout: "--help|two words||本\n", stderr: /some/where, exit_code: 4 }
  - { command: say, args: [], directory: /, gives: { stdout: "\n", exit_code: 0 } }

a command's exception fails only that command:
  - { command: say, args: [crash], directory: /, fails: { code: 2, message: { $matches: command crashed } } }
  - { command: say, args: [well], directory: /, gives: { stdout: "well\n" } }
