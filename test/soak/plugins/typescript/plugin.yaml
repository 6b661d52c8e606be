name: ts
node: main.js
permissions: [memory.read, memory.write, tools.call]
