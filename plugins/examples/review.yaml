# Needs the shelf (TypeScript) and sources (Python) examples, and no model:
#   tenon workflow run plugins/examples/review.yaml title=Emma reviewer=reviews.example \
#     topic=matchmaking review="Emma is a comedy about matchmaking."
name: review
description: File a book review, note what it claims about a topic, and put the book on the reading list
input_schema:
  type: object
  properties:
    title: { type: string, description: The book }
    reviewer: { type: string, description: Who or what site reviewed it }
    review: { type: string, description: The review in Markdown }
    topic: { type: string, description: What to look for in it }
  required: [title, reviewer, review, topic]

steps:
  - id: document
    tool: document.import
    input: { name: "{{ inputs.title }}.md", content: "{{ inputs.review }}" }

  - id: passages
    tool: search.query
    depends_on: [document]
    input: { query: "{{ inputs.topic }}", corpora: [chunks], limit: 3 }

  - id: claims
    tool: sources.claim
    for_each: "{{ steps.passages.hits }}"
    input: { source: "{{ inputs.reviewer }}", domain: books, statement: "{{ item.content }}" }

  - id: shelve
    tool: shelf.add
    if: size(steps.passages.hits) > 0
    input: { title: "{{ inputs.title }}" }

  - id: remember
    tool: memory.remember
    input:
      content: "Passages on {{ inputs.topic }} in the review of {{ inputs.title }}: {{ size(steps.claims) }}"
      tags: [reading]

output:
  passages: "{{ steps.passages.hits.map(hit, hit.content) }}"
  shelved: "{{ steps.shelve.book.title }}"
  memory: "{{ steps.remember.id }}"
