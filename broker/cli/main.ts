import { groupsFor } from "./groups.js";
import { runProgram } from "./program.js";

void runProgram(groupsFor(process.argv[2]));
