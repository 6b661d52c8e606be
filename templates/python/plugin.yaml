name: "__NAME__"
version: 0.1.0
python: main.py
permissions: []
