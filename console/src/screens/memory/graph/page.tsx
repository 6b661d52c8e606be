import type { ReactNode } from "react";
import { MemoryFrame } from "../frame.js";
import { Explorer } from "./explorer.js";
import classes from "./graph.module.css";
import { NodeList } from "./node-list.js";

export function GraphPage(): ReactNode {
  return (
    <MemoryFrame section="Graph">
      <div className={classes.columns}>
        <div className={classes.list}>
          <NodeList />
        </div>
        <div className={classes.explorer}>
          <Explorer />
        </div>
      </div>
    </MemoryFrame>
  );
}
