a list is filtered by thread and time:
  - { member: note, args: { content: Gale, thread: log, occurred_at: "2023-05-08T00:00:00Z" }, save: gale }
  - { member: note, args: { content: Calm }, save: calm }
  - { member: list_memories, args: { thread: log }, gives: [{ id: $gale }] }
  - { member: list_memories, args: { occurred_since: "2023-05-08T00:00:01Z" }, gives: [{ id: $calm }] }
  - { member: list_memories, args: { occurred_before: "2023-05-08T00:00:01Z" }, gives: [{ id: $gale }] }

a writer's correction takes the place of its own memory:
  - { member: belief, args: { statement: The pier is open }, save: old }
  - { member: belief, args: { statement: The pier is shut, supersedes: [$old] }, save: new }
  - { member: search, args: { query: pier }, gives: [{ memory: { id: $new }, count: 1, corrections: [] }] }
  - { member: get_memory, args: { id: $old }, gives: { superseded_by: [$new], disputed_by: [] } }

a plugin's correction of the operator is a dispute:
  - rpc: memory.writeMemories
    request: { records: [{ kind: { case: belief, value: { statement: The pier is open } } }] }
    save: old
  - call: reference.invoke
    input: { member: belief, args: { statement: It is shut, supersedes: [$old.ids.0] } }
    save: new
  - member: search
    args: { query: pier }
    gives:
      - memory: { id: $old.ids.0, superseded_by: [], disputed_by: [$new.value] }
        corrections: [{ id: $new.value, kind: belief, statement: It is shut, source: "plugin:reference" }]

identical memories are found once, with their count:
  - { member: note, args: { content: Buy rope }, times: 3 }
  - { member: search, args: { query: rope }, gives: [{ content: Buy rope, count: 3 }] }

what the operator built on a distrusted source is suspect until the trust returns:
  - &trusted { rpc: trust.setTrust, request: { entity: "client:gossip", domain: memory, score: 0.5 } }
  - rpc: memory.writeMemories
    as: gossip
    request: { records: [{ kind: { case: raw, value: { content: A rumour } } }] }
    save: rumour
  - rpc: memory.writeMemories
    request: { records: [{ kind: { case: raw, value: { content: A guess } }, derivedFrom: [$rumour.ids.0] }] }
    save: guess
  - { rpc: trust.setTrust, request: { entity: "client:gossip", domain: memory, score: 0.1 } }
  - { member: get_memory, args: { id: $guess.ids.0 }, gives: { suspect: true } }
  - *trusted
  - { member: get_memory, args: { id: $guess.ids.0 }, gives: { suspect: false } }

a write's warning reaches the plugin's log:
  - call: reference.invoke
    input: { member: note, args: { content: Hearsay, derived_from: [no-such-memory] } }
    gives: { value: { $matches: . } }
  - rpc: admin.readPluginLog
    request: { name: reference }
    eventually: true
    gives: { $includes: { lines: { $includes: { $matches: no-such-memory } } } }
