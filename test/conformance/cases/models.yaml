with a model, a plugin has llm:
  - { call: reference.context, gives: { has_llm: true } }

a chat passes its options on, and a temperature of 0 is 0:
  - member: llm.chat
    args: { messages: [{ role: user, content: options }], temperature: 0, max_tokens: 7, thinking_mode: low }
    gives: { content: "0 7 low", model: test-chat, finish_reason: stop, usage: { total_tokens: 4 } }

an answer in JSON is checked and parsed:
  - member: llm.json
    args: { messages: [{ role: user, content: '{"knots": 9}' }], schema: { type: object, required: [knots] } }
    gives: { knots: 9 }
  - member: llm.json
    args: { messages: [{ role: user, content: "{}" }], schema: { type: object, required: [knots] } }
    fails: { message: { $matches: knots } }

a chat is queued and waited for:
  - member: llm.queue_operation
    args:
      task_type: chat
      operation_name: forecast
      messages: [{ role: user, content: options }]
      temperature: 0
      max_tokens: 5
      priority: 2
    save: task
  - { member: llm.wait_for_result, args: { task_id: $task }, gives: { content: "0 5 -", model: test-chat } }
  - { member: operations.get, args: { id: $task }, gives: { kind: chat, name: forecast, priority: 2 } }

a search by meaning takes a text or its embedding:
  - { member: graph.create_node, args: { label: ocean } }
  - { member: graph.create_node, args: { label: physician } }
  - { member: search.vector, args: { query: sea, limit: 1 }, gives: [{ content: ocean }], eventually: true }
  - { member: llm.embed, args: { texts: [cat, doctor] }, gives: { model: test-embedding }, save: embedded }
  - member: search.vector
    args: { query: $embedded.vectors.1, limit: 1 }
    gives: [{ content: physician }]
    eventually: true

what is found by its vector has a similarity:
  - { member: note, args: { content: ocean } }
  - member: search
    args: { query: sea }
    gives: &near [{ content: ocean, similarity: { $between: [0.5, 1.001] } }]
    eventually: true
  - { member: search.vector, args: { query: sea }, gives: *near }
