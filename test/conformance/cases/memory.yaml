each kind keeps every field:
  - { member: raw, args: { content: Seen 本 }, save: raw }
  - member: episode
    args:
      &episode {
        objective: Sail,
        outcome: Arrived,
        lessons: [a],
        repeat: [b],
        avoid: [c],
        tags: [sea],
        context: trip,
        derived_from: [$raw],
      }
    save: id
  - { member: get_memory, args: { id: $id }, gives: *episode }
  - { member: belief, args: &belief { statement: Tides turn, belief_type: rule, confidence: 0.25 } }
  - { member: value, args: &value { name: Care, statement: Check twice, priority: 70 } }
  - {
      member: goal,
      args: &goal { title: Dock, description: By noon, goal_type: aim, priority: high, status: paused },
    }
  - { member: note, args: &note { content: Buy rope, note_type: errand } }
  - member: relationship
    args:
      &relationship {
        other_entity_id: pilot,
        trust_level: 0.9,
        interaction_type: hired,
        notes: Calm,
        entity_type: person,
      }
  - member: list_memories
    gives:
      - *relationship
      - *note
      - *goal
      - *value
      - *belief
      - { kind: episode, id: $id }
      - {
          kind: raw,
          id: $raw,
          content: Seen 本,
          source: $me,
          tags: [],
          derived_from: [],
          context: null,
          created_at: { $matches: '^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$' },
        }

what is left out gets its default, and a zero stays a zero:
  - { member: belief, args: { statement: a } }
  - { member: value, args: { name: a, statement: a } }
  - { member: goal, args: { title: a } }
  - { member: note, args: { content: a } }
  - { member: relationship, args: { other_entity_id: a } }
  - { member: belief, args: { statement: b, confidence: 0 } }
  - { member: value, args: { name: b, statement: b, priority: 0 } }
  - { member: relationship, args: { other_entity_id: b, trust_level: 0 } }
  - member: list_memories
    gives:
      - { kind: relationship, trust_level: 0 }
      - { kind: value, priority: 0 }
      - { kind: belief, confidence: 0 }
      - { trust_level: 0.5 }
      - { kind: note, note_type: note }
      - { kind: goal, goal_type: task, priority: medium, status: active }
      - { priority: 50 }
      - { belief_type: fact, confidence: 0.8 }

search and lists take their filters:
  - { member: note, args: { content: The harbour is deep, context: port, tags: [depth] }, save: note }
  - { member: raw, args: { content: Harbours freeze }, save: raw }
  - {
      member: search,
      args: { query: deep harbour, limit: 1 },
      gives: [{ memory: { id: $note }, content: The harbour is deep, score: { $between: [0.1, 1.3] } }],
    }
  - { member: search, args: { query: harbour, record_types: [raw] }, gives: [{ memory: { id: $raw } }] }
  - { member: search, args: { query: harbour, context: port }, gives: [{ memory: { id: $note } }] }
  - { member: search, args: { query: desert }, gives: [] }
  - { member: list_memories, args: { page_size: 1 }, gives: [{ id: $raw }, { id: $note }] }
  - { member: list_memories, args: { record_types: [raw] }, gives: [{ id: $raw }] }
  - { member: list_memories, args: { tag: depth }, gives: [{ id: $note }] }
  - { member: list_memories, args: { context: port }, gives: [{ id: $note }] }
  - { member: list_memories, args: { source: "plugin:other" }, gives: [] }

a memory keeps its thread and its time, and searches filter by both:
  - member: note
    args: { content: Gale at dawn, thread: log, occurred_at: "2023-05-08T02:00:00.25+02:00" }
    save: dawn
  - { member: raw, args: { content: Gale of old, occurred_at: "1970-01-01T00:00:00Z" }, save: old }
  - { member: raw, args: { content: Gale today }, save: today }
  - member: get_memory
    args: { id: $dawn }
    gives: { thread: log, occurred_at: { $matches: '^2023-05-08T00:00:00\.250*Z$' } }
  - { member: get_memory, args: { id: $old }, gives: { occurred_at: { $matches: "^1970-01-01T00:00:00" } } }
  - member: get_memory
    args: { id: $today }
    gives:
      { thread: null, occurred_at: null, supersedes: [], superseded_by: [], disputed_by: [], suspect: false }
  - member: search
    args: &thread { query: gale, thread: log }
    gives: [{ memory: { id: $dawn }, similarity: null, corrections: [] }]
  - member: search
    args: &since { query: gale, occurred_since: "2023-05-08T00:00:00.251Z" }
    gives: [{ memory: { id: $today } }]
  - member: search
    args: &before { query: gale, occurred_before: "2023-05-08T00:00:00.25Z" }
    gives: [{ memory: { id: $old } }]
  - { member: search.keyword, args: *thread, gives: [{ id: $dawn, similarity: null }] }
  - { member: search.keyword, args: *since, gives: [{ id: $today }] }
  - { member: search.keyword, args: *before, gives: [{ id: $old }] }

a correction names what it supersedes:
  - { member: belief, args: { statement: The pier is open }, save: old }
  - { member: belief, args: { statement: The pier is shut, supersedes: [$old] }, save: new }
  - { member: get_memory, args: { id: $new }, gives: { supersedes: [$old] } }

a goal changes its status:
  - { member: goal, args: { title: Dock, context: port }, save: dock }
  - { member: goal, args: { title: Rest }, save: rest }
  - {
      member: set_goal_status,
      args: { id: $dock, status: completed },
      gives: { id: $dock, status: completed },
    }
  - { member: get_goals, args: { status: active }, gives: [{ id: $rest }] }
  - { member: get_goals, args: { context: port }, gives: [{ id: $dock }] }

a relationship written again changes only what is given:
  - {
      member: relationship,
      args: { other_entity_id: pilot, trust_level: 0.9, entity_type: person },
      save: id,
    }
  - { member: relationship, args: { other_entity_id: pilot, notes: Calm }, gives: $id }
  - { member: relationship, args: { other_entity_id: tug } }
  - member: get_relationships
    args: { entity_id: pilot }
    gives: [{ trust_level: 0.9, notes: Calm, interaction_count: 2, contributors: [$me] }]
  - { member: get_relationships, args: { entity_type: person }, gives: [{ id: $id }] }
  - { member: get_relationships, args: { min_trust: 0.8 }, gives: [{ id: $id }] }

memories are forgotten by id and by source:
  - { member: raw, args: { content: one }, save: id }
  - { member: raw, args: { content: another }, times: 20, gives: { $matches: . } }
  - { member: forget, args: { ids: [] }, gives: 0 }
  - { member: forget, args: { ids: [$id] }, gives: 1 }
  - { member: get_memory, args: { id: $id }, gives: null }
  - { member: forget_source, args: { source: $me }, gives: 20 }

a bad write fails alone, and names its field:
  - together:
      - { member: belief, args: { statement: sound }, times: 3 }
      - {
          member: belief,
          args: { statement: unsound, confidence: 2 },
          fails: { code: 3, violations: [{ path: { $matches: confidence } }] },
        }
  - { member: list_memories, gives: [{ statement: sound }, { statement: sound }, { statement: sound }] }

working memory holds memories and the plugin's part:
  - { member: belief, args: { statement: Tides turn } }
  - member: load
    args: { budget: 2000 }
    eventually: true
    gives:
      {
        text: { $matches: '^\{.*Tides turn.*Hold fast' },
        budget: 2000,
        used_tokens: { $between: [1, 2000] },
        stack_id: $stack,
      }
  - {
      member: load,
      args: { format: markdown },
      gives: { text: { $matches: "^#.*Tides turn" }, budget: 8000 },
    }

a member works on the stack that it names:
  - { member: raw, args: { content: here, stack_id: $stack }, save: id }
  - { member: get_memory, args: { id: $id, stack_id: $stack }, gives: { content: here } }
  - {
      member: raw,
      args: { content: there, stack_id: absent },
      fails: &refused { code: { $between: [5, 7] } },
    }
  - { member: search, args: { query: here, stack_id: absent }, fails: *refused }
  - { member: get_memory, args: { id: $id, stack_id: absent }, fails: *refused }
  - { member: list_memories, args: { stack_id: absent }, fails: *refused }
  - { member: get_goals, args: { stack_id: absent }, fails: *refused }
  - { member: get_relationships, args: { stack_id: absent }, fails: *refused }
  - { member: forget, args: { ids: [$id], stack_id: absent }, fails: *refused }
  - { member: forget_source, args: { source: $me, stack_id: absent }, fails: *refused }
  - { member: load, args: { stack_id: absent }, fails: *refused }
  - { member: trust_set, args: { entity: a, domain: b, score: 1, stack_id: absent }, fails: *refused }
  - { member: trust_get, args: { entity: a, stack_id: absent }, fails: *refused }
  - { member: trust_history, args: { entity: a, stack_id: absent }, fails: *refused }

a handler works on its call's stack, not the active one:
  - { rpc: stacks.useStack, request: { id: default } }
  - {
      call: reference.invoke,
      input: { member: raw, args: { content: aside } },
      options: { stack_id: $stack },
    }
  - { call: reference.invoke, input: { member: list_memories }, gives: { value: [] } }
  - {
      call: reference.invoke,
      input: { member: list_memories },
      options: { stack_id: $stack },
      gives: { value: [{ content: aside }] },
    }

with no stack, nothing is written or read, and nothing fails:
  - { member: goal, args: { title: a }, save: id }
  - rpc: stacks.detachStack
  - { member: episode, args: { objective: a, outcome: b }, gives: null }
  - { member: belief, args: { statement: a }, gives: null }
  - { member: value, args: { name: a, statement: b }, gives: null }
  - { member: goal, args: { title: a }, gives: null }
  - { member: note, args: { content: a }, gives: null }
  - { member: relationship, args: { other_entity_id: a }, gives: null }
  - { member: raw, args: { content: a }, gives: null }
  - { member: search, args: { query: a }, gives: [] }
  - { member: get_memory, args: { id: $id }, gives: null }
  - { member: list_memories, gives: [] }
  - { member: get_goals, gives: [] }
  - { member: get_relationships, gives: [] }
  - { member: set_goal_status, args: { id: $id, status: paused }, gives: null }
  - { member: forget, args: { ids: [$id] }, gives: 0 }
  - { member: forget_source, args: { source: $me }, gives: 0 }
  - { member: load, gives: { stack_id: null } }
