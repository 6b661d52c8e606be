a workflow is run to its end:
  - rpc: workflows.addWorkflow
    request:
      source:
        yaml: |
          name: welcome
          steps: [{ id: greet, tool: reference.greet, input: { name: "{{ inputs.name }}" } }]
          output: { said: "{{ steps.greet.text }}" }
  - { member: workflows.run, args: { name: welcome, input: { name: Ada } }, gives: { said: "Hello, Ada!" } }
  - { member: workflows.run, args: { name: welcome, input: { name: 7 } }, fails: { code: 3 } }
  - { member: workflows.run, args: { name: absent }, fails: { code: 5 } }
