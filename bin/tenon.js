#!/usr/bin/env node
require(process.argv[2] === "call" ? "../dist/call.cjs" : "../dist/tenon.cjs");
