#!/usr/bin/env node
require("../dist/tenon.cjs");
