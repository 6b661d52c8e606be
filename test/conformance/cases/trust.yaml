trust is kept by domain, with its history:
  - { member: trust_set, args: { entity: pilot, domain: sailing, score: 0.9 }, save: first }
  - { member: trust_set, args: { entity: pilot, domain: cooking, score: 0.5 } }
  - {
      member: trust_set,
      args: { entity: pilot, domain: sailing, score: 0, evidence: Ran aground },
      save: last,
    }
  - member: trust_get
    args: { entity: pilot }
    gives:
      - { domain: cooking, score: 0.5, evidence: null }
      - { id: $last, entity: pilot, domain: sailing, score: 0, evidence: Ran aground, source: $me }
  - { member: trust_get, args: { entity: pilot, domain: sailing }, gives: [{ id: $last }] }
  - {
      member: trust_history,
      args: { entity: pilot, domain: sailing },
      gives: [{ id: $last }, { id: $first }],
    }
  - { member: trust_get, args: { entity: stranger }, gives: [] }

a score out of range is refused:
  - {
      member: trust_set,
      args: { entity: pilot, domain: sailing, score: 1.5 },
      fails: { code: 3, message: { $matches: score } },
    }

a plugin cannot assess a principal:
  - call: reference.invoke
    input: { member: trust_set, args: { entity: "plugin:reference", domain: memory, score: 1 } }
    fails: { code: 7 }

with no stack, nothing is written or read, and nothing fails:
  - rpc: stacks.detachStack
  - { member: trust_set, args: { entity: pilot, domain: sailing, score: 1 }, gives: null }
  - { member: trust_get, args: { entity: pilot }, gives: [] }
  - { member: trust_history, args: { entity: pilot }, gives: [] }
