name: "__NAME__"
python: main.py
permissions: [memory.write]
