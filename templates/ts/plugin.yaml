name: "__NAME__"
version: 0.1.0
sdk: ts
node: index.ts
permissions: []
