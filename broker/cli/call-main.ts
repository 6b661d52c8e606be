// Scripts run `tenon call` in loops, so it has a small bundle of its own.
import { runProgram } from "./program.js";

void runProgram([() => import("./client/call.js")]);
