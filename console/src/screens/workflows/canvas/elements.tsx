// How a box and an arrow are drawn.
import {
  BaseEdge,
  type Edge,
  type EdgeProps,
  Handle,
  type Node,
  type NodeProps,
  Position,
} from "@xyflow/react";
import { Flag, Play, X } from "lucide-react";
import type { ReactNode } from "react";
import { StateBadge, type Tone } from "../../../ui/state-badge.js";
import styles from "./canvas.module.css";
import type { Box } from "./diagram.js";
import { type Point, pathOf } from "./layout.js";

/** A box's problems in the builder, or its state in a run. */
export interface Status {
  readonly tone: Tone;
  readonly text: string;
}

export type BoxNode = Node<{ box: Box; status: Status | undefined; isCurrent: boolean }, "box">;
export type ArrowEdge = Edge<{ detour: readonly Point[]; label: string; onRemove?(): void }, "arrow">;

export function BoxView({ data: { box, status, isCurrent }, isConnectable }: NodeProps<BoxNode>): ReactNode {
  const { part, title, detail, marks } = box;
  const Icon = part === "start" ? Play : part === "output" ? Flag : undefined;
  const handle = { isConnectable, className: isConnectable ? styles.handle : styles.hiddenHandle };
  return (
    <div
      className={styles.box}
      data-terminal={Icon ? true : undefined}
      data-current={isCurrent || undefined}
      data-tone={status?.tone}
    >
      {part !== "start" && <Handle type="target" position={Position.Top} {...handle} />}
      <div className={styles.row}>
        {Icon && <Icon size={13} aria-hidden />}
        <b title={title}>{title}</b>
        {marks.map((mark) => (
          <span key={mark} className={styles.mark}>
            {mark}
          </span>
        ))}
      </div>
      <div className={styles.detail} title={detail}>
        {detail}
      </div>
      {status && (
        <div className={styles.status}>
          <StateBadge tone={status.tone}>{status.text}</StateBadge>
        </div>
      )}
      {part !== "output" && <Handle type="source" position={Position.Bottom} {...handle} />}
    </div>
  );
}

export function ArrowView(props: EdgeProps<ArrowEdge>): ReactNode {
  const { sourceX, sourceY, targetX, targetY, markerEnd, data } = props;
  const { path, middle } = pathOf({ x: sourceX, y: sourceY }, data?.detour ?? [], { x: targetX, y: targetY });
  return (
    <>
      <BaseEdge path={path} markerEnd={markerEnd} />
      {data?.onRemove && (
        <foreignObject x={middle.x - 12} y={middle.y - 12} width={24} height={24}>
          <button
            type="button"
            className={styles.cut}
            aria-label={data.label}
            title={data.label}
            onClick={data.onRemove}
          >
            <X size={12} aria-hidden />
          </button>
        </foreignObject>
      )}
    </>
  );
}
