#!/bin/sh
# Makes .venv, unless it works and was made from these requirements.
set -eu

if cmp -s requirements.txt .venv/requirements.txt && .venv/bin/python -c 'import grpc'; then
  exit 0
fi

python3 -c 'import sys; sys.version_info >= (3, 10) or sys.exit("sources needs Python 3.10 or later")'
echo "Installing grpcio into .venv"
python3 -m venv --clear .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check --requirement requirements.txt
cp requirements.txt .venv/requirements.txt
