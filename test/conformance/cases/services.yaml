nodes are made, read, changed and deleted:
  - member: graph.create_node
    args: { label: Harbour, properties: { berths: 12 } }
    gives: { label: Harbour, template_id: null, properties: { berths: 12 }, source: $me }
    save: harbour
  - {
      member: graph.create_node,
      args: { label: Island },
      gives: { properties: { $exactly: {} } },
      save: island,
    }
  - { member: graph.get_node, args: { id: $harbour.id }, gives: { label: Harbour } }
  - { member: graph.get_node, args: { id: none }, gives: null }
  - member: graph.get_nodes
    args: { ids: [$island.id, none, $harbour.id] }
    gives: [{ label: Island }, { label: Harbour }]
  - member: graph.update_node
    args: { id: $harbour.id, label: Port }
    gives: { label: Port, properties: { berths: 12 } }
  - member: graph.update_node
    args: { id: $harbour.id, properties: {} }
    gives: { label: Port, properties: { $exactly: {} } }
  - { member: graph.list_nodes, gives: [{ label: Port }, { label: Island }] }
  - { member: graph.count_nodes, args: { label: Port }, gives: 1 }
  - { member: graph.delete_node, args: { id: $harbour.id }, gives: null }
  - { member: graph.count_nodes, gives: 1 }
  - { member: graph.update_node, args: { id: $harbour.id, label: Gone }, fails: { code: 5 } }

edges join nodes, and can be followed:
  - { member: graph.create_node, args: { label: A }, save: a }
  - { member: graph.create_node, args: { label: B }, save: b }
  - { member: graph.create_node, args: { label: C }, save: c }
  - member: graph.create_edge
    args: { source_node_id: $a.id, target_node_id: $b.id, label: ferry, properties: { hours: 2 } }
    gives: { source_node_id: $a.id, target_node_id: $b.id, properties: { hours: 2 }, source: $me }
    save: ferry
  - {
      member: graph.create_edge,
      args: { source_node_id: $b.id, target_node_id: $c.id, label: road },
      save: road,
    }
  - { member: graph.get_edge, args: { id: $ferry.id }, gives: { label: ferry } }
  - { member: graph.get_edges, args: { ids: [$road.id] }, gives: [{ label: road }] }
  - { member: graph.update_edge, args: { id: $road.id, label: bridge }, gives: { label: bridge } }
  - { member: graph.list_edges, args: { source_node_id: $b.id }, gives: [{ label: bridge }] }
  - { member: graph.count_edges, args: { target_node_id: $b.id }, gives: 1 }
  - member: graph.neighbours
    args: { node_id: $a.id, depth: 2 }
    gives: { nodes: [{ label: B }, { label: C }], edges: [{}, {}], truncated: false }
  - { member: graph.neighbours, args: { node_id: $b.id, direction: in }, gives: { nodes: [{ label: A }] } }
  - { member: graph.neighbours, args: { node_id: $b.id, limit: 1 }, gives: { nodes: [{}], truncated: true } }
  - member: graph.shortest_path
    args: { from_node_id: $c.id, to_node_id: $a.id }
    gives: { nodes: [{ label: C }, { label: B }, { label: A }], edges: [{ label: bridge }, { label: ferry }] }
  - member: graph.shortest_path
    args: { from_node_id: $c.id, to_node_id: $a.id, direction: out }
    gives: { nodes: [], edges: [] }
  - { member: graph.delete_edge, args: { id: $ferry.id }, gives: null }
  - { member: graph.count_edges, gives: 1 }

a template checks properties:
  - member: graph.create_template
    args: { name: Ship, type: node, schema: { type: object, required: [masts] } }
    gives: { name: Ship, type: node, is_system: false, schema: { required: [masts] }, source: $me }
    save: ship
  - { member: graph.create_node, args: { label: Raft, template_id: $ship.id }, fails: { code: 3 } }
  - { member: graph.create_node, args: { label: Ketch, template_id: $ship.id, properties: { masts: 2 } } }
  - { member: graph.list_nodes, args: { template_id: $ship.id }, gives: [{ label: Ketch }] }
  - member: graph.update_template
    args: { id: $ship.id, description: Floats }
    gives: { name: Ship, description: Floats, schema: { required: [masts] } }
  - { member: graph.get_template, args: { id: $ship.id }, gives: { description: Floats } }
  - { member: graph.list_templates, args: { type: node }, gives: { $includes: { name: Ship } } }
  - { member: graph.list_templates, args: { type: edge }, gives: { $not: { $includes: { name: Ship } } } }
  - { member: graph.count_templates, gives: { $between: [1, 100] } }
  - { member: graph.delete_template, args: { id: $ship.id }, fails: { code: 9 } }
  - { member: graph.delete_template, args: { id: $ship.id, force: true }, gives: null }
  - { member: graph.get_templates, args: { ids: [$ship.id] }, gives: [] }

with no stack, the graph and imports fail clearly:
  - rpc: stacks.detachStack
  - { member: graph.count_nodes, fails: { code: 9, message: { $matches: stack } } }
  - {
      member: imports.add,
      args: { name: a.txt, content: Tide },
      fails: { code: 9, message: { $matches: stack } },
    }

an imported file is found beside nodes and memories:
  - member: imports.add
    args: { name: tides.md, content: The spring tide follows the full moon. }
    gives: { document: { name: tides.md, format: markdown, source: $me }, operation_id: { $matches: . } }
    save: added
  - { member: imports.wait, args: { id: $added.document.id }, gives: { state: ready, chunk_count: 1 } }
  - { member: imports.get, args: { id: $added.document.id }, gives: { size_bytes: 38 } }
  - member: imports.add
    args: { name: again.md, content: The spring tide follows the full moon. }
    gives: { document: { id: $added.document.id }, operation_id: null }
  - { member: graph.create_node, args: { label: Tide mill } }
  - { member: note, args: { content: Wait for the tide } }
  - { member: search.keyword, args: { query: tide }, gives: [{}, {}, {}] }
  - { member: search.hybrid, args: { query: tide, limit: 2 }, gives: [{}, {}] }
  - member: search.keyword
    args: { query: tide, corpora: [chunks] }
    gives:
      [
        {
          corpus: chunks,
          content: { $matches: full moon },
          source: $me,
          metadata: { document_name: tides.md },
        },
      ]
  - {
      member: search.vector,
      args: { query: tide },
      fails: { code: 9, message: { $matches: embedding_model } },
    }
  - { member: imports.list, gives: [{ name: tides.md }] }
  - { member: imports.delete, args: { id: $added.document.id }, gives: null }
  - { member: imports.list, gives: [] }

a file of several messages arrives whole:
  - member: imports.add
    args: { name: log, format: text, content: { $repeat: ["Calm sea. ", 120000] } }
    gives: { document: { size_bytes: 1200000 } }

a file of no known format is refused by name:
  - {
      member: imports.add,
      args: { name: chart.xyz, content: a },
      fails: { code: 3, message: { $matches: chart.xyz } },
    }

an operation calls a tool in the background:
  - member: operations.queue
    args: { tool: reference.context, input: {}, priority: 3, thinking_mode: low, timeout_ms: 50000 }
    gives: { kind: tool, name: reference.context, owner: $me, priority: 3, stack_id: $stack }
    save: queued
  - member: operations.wait
    args: { id: $queued.id }
    gives:
      state: succeeded
      attempts: 1
      failure: null
      output: { caller: $me, thinking_mode: low, timeout_ms: { $between: [1, 50000] } }
  - { member: operations.watch, args: { id: $queued.id }, gives: [{ state: succeeded }] }
  - { member: operations.list, args: { name: reference.context }, gives: { $includes: { id: $queued.id } } }

an operation is retried, and keeps its failure:
  - {
      member: operations.queue,
      args: { tool: reference.crash, input: { message: Aground }, retries: 1 },
      save: queued,
    }
  - member: operations.wait
    args: { id: $queued.id }
    gives:
      { state: failed, attempts: 2, input: { message: Aground }, failure: { message: { $matches: Aground } } }
  - { member: operations.queue, args: { tool: reference.greet, input: {} }, fails: { code: 3 } }

a delayed operation can be cancelled:
  - { member: operations.queue, args: { tool: reference.nothing, input: {}, delay_ms: 600000 }, save: queued }
  - { member: operations.get, args: { id: $queued.id }, gives: { state: queued, attempts: 0 } }
  - { member: operations.list, args: { state: queued, kind: tool }, gives: { $includes: { id: $queued.id } } }
  - { member: operations.cancel, args: { id: $queued.id }, gives: { state: cancelled } }

without a model, a plugin has no llm:
  - { call: reference.context, gives: { has_llm: false } }
