name: "__NAME__"
node: index.ts
permissions: [memory.write]
