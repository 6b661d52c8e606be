name: py
python: main.py
permissions: [memory.read, memory.write, tools.call]
