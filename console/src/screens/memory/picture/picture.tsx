import "@xyflow/react/dist/style.css";
import { useComputedColorScheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import {
  Background,
  BaseEdge,
  Controls,
  type Edge,
  type EdgeProps,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
} from "@xyflow/react";
import { createContext, type ReactNode, use, useMemo } from "react";
import { BOX, type Box, type Diagram, firstView, type Layout, type PlacedArrow, place } from "./layout.js";
import classes from "./picture.module.css";

type BoxNode = Node<{ box: Box }>;
type ArrowEdge = Edge<{ arrow: PlacedArrow }>;

interface PictureProps {
  readonly label: string;
  readonly diagram: Diagram;
  /** It is as high as its content, up to this. Without it, it takes the height that is left in a flex column. */
  readonly maxHeightPx?: number;
  onOpen(id: string): unknown;
}

const OpenContext = createContext<PictureProps["onOpen"]>(() => undefined);
const NODE_TYPES = { box: BoxView };
const EDGE_TYPES = { arrow: ArrowView };
const FIT = { maxZoom: 1, padding: 0.08 };
const ARROW_HEAD = { type: MarkerType.ArrowClosed, width: 16, height: 16, color: "#868e96" };
const MARGIN_PX = 110;

/** A diagram that can be panned and zoomed, but not edited. */
export function Picture({ label, diagram, maxHeightPx, onOpen }: PictureProps): ReactNode {
  const layout = useMemo(() => place(diagram), [diagram]);
  return (
    <figure
      aria-label={label}
      className={classes.picture}
      style={
        maxHeightPx
          ? { height: Math.min(layout.height + MARGIN_PX, maxHeightPx) }
          : { flex: 1, minHeight: 240 }
      }
    >
      <OpenContext value={onOpen}>
        {/* Other boxes need another first view. */}
        <Canvas
          key={layout.boxes.map(({ id }) => id).join()}
          layout={layout}
          isInScrollingPage={!!maxHeightPx}
        />
      </OpenContext>
    </figure>
  );
}

interface CanvasProps {
  readonly layout: Layout;
  readonly isInScrollingPage: boolean;
}

function Canvas({ layout, isInScrollingPage }: CanvasProps): ReactNode {
  const [{ ref, width, height }, colorScheme] = [useElementSize(), useComputedColorScheme()];
  const { nodes, edges } = useMemo(
    () => ({
      nodes: layout.boxes.map(
        (box): BoxNode => ({
          id: box.id,
          type: "box",
          position: { x: box.x, y: box.y },
          data: { box },
          ...BOX,
        }),
      ),
      edges: layout.arrows.map(
        (arrow, index): ArrowEdge => ({
          id: String(index),
          type: "arrow",
          source: arrow.from,
          target: arrow.to,
          markerEnd: ARROW_HEAD,
          data: { arrow },
        }),
      ),
    }),
    [layout],
  );
  return (
    <div ref={ref} className={classes.canvas}>
      {width > 0 && (
        <ReactFlow
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          forceColorMode={colorScheme}
          defaultViewport={firstView(layout, width, height)}
          minZoom={0.05}
          nodesDraggable={false}
          nodesConnectable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          elementsSelectable={false}
          // In a page that scrolls, the wheel goes on scrolling it.
          zoomOnScroll={!isInScrollingPage}
          preventScrolling={!isInScrollingPage}
        >
          <Background />
          <Controls showInteractive={false} fitViewOptions={FIT} orientation="horizontal" />
        </ReactFlow>
      )}
    </div>
  );
}

function BoxView({
  data: { box },
  positionAbsoluteX: x,
  positionAbsoluteY: y,
}: NodeProps<BoxNode>): ReactNode {
  const [onOpen, flow] = [use(OpenContext), useReactFlow()];
  const bringIntoView = (): unknown => flow.setCenter(x + BOX.width / 2, y + BOX.height / 2, { zoom: 1 });
  return (
    <>
      <Handle type="target" position={Position.Left} isConnectable={false} className={classes.handle} />
      <button
        type="button"
        className={classes.box}
        title={box.title}
        data-tone={box.tone}
        aria-current={box.isCurrent}
        disabled={!box.opens}
        onClick={() => onOpen(box.id)}
        onFocus={({ target }) => target.matches(":focus-visible") && bringIntoView()}
      >
        <span className={classes.title}>{box.title}</span>
        <span className={classes.caption}>{box.caption}</span>
      </button>
      <Handle type="source" position={Position.Right} isConnectable={false} className={classes.handle} />
    </>
  );
}

function ArrowView({ data, markerEnd }: EdgeProps<ArrowEdge>): ReactNode {
  if (!data) return null;
  const { path, label, labelAt, isDashed } = data.arrow;
  return (
    <BaseEdge
      path={path}
      markerEnd={markerEnd}
      label={label}
      labelX={labelAt.x}
      labelY={labelAt.y}
      labelStyle={{ fontSize: 11 }}
      style={{ strokeDasharray: isDashed ? "4 4" : undefined }}
    />
  );
}
