import "@xyflow/react/dist/style.css";
import { useComputedColorScheme } from "@mantine/core";
import { useElementSize } from "@mantine/hooks";
import {
  Background,
  Controls,
  getViewportForBounds,
  MarkerType,
  ReactFlow,
  ReactFlowProvider,
  useReactFlow,
} from "@xyflow/react";
import { type KeyboardEvent, type ReactNode, useEffectEvent, useLayoutEffect, useMemo, useRef } from "react";
import type { JsonObject } from "../../../../../broker/base/json/values.js";
import { stepIdsOf } from "../model/file.js";
import { downstreamOf, type Link } from "../model/links.js";
import type { Part } from "../model/problems.js";
import { useToolTitles } from "../tools.js";
import styles from "./canvas.module.css";
import { arrowsOf, boxesOf } from "./diagram.js";
import { type ArrowEdge, ArrowView, type BoxNode, BoxView, type Status } from "./elements.js";
import { BOX, boundsOf, layOut, type Point, type Shape } from "./layout.js";

interface CanvasProps {
  readonly file: JsonObject;
  readonly links: readonly Link[];
  readonly current: Part | undefined;
  statusOf(part: Part): Status | undefined;
  onChoose(part: Part): void;
  /** Without it the canvas only shows. */
  readonly editing?:
    | {
        connect(from: number, to: number): void;
        disconnect(link: Link): void;
        removeStep(index: number): void;
      }
    | undefined;
}

const NODE_TYPES = { box: BoxView };
const EDGE_TYPES = { arrow: ArrowView };
const FIT = { padding: { x: "16px", top: "16px", bottom: "44px" }, maxZoom: 1 } as const;
const MIN_ZOOM = 0.15;
const SMALLEST_READABLE_ZOOM = 0.35;
const CLOSE_ZOOM = 0.7;
/** Until its room is known, the picture cannot be put in its place. */
const UNMEASURED = { opacity: 0 };
const HINT = "Press Enter to open it.";
const ARROWHEAD = { type: MarkerType.ArrowClosed, width: 14, height: 14, color: "#8b92a0" };
/** With more boxes than this, only those in view are rendered. */
const MANY_BOXES = 100;

export function Canvas(props: CanvasProps): ReactNode {
  return (
    <ReactFlowProvider>
      <Flow {...props} />
    </ReactFlowProvider>
  );
}

function Flow({ file, links, current, statusOf, onChoose, editing }: CanvasProps): ReactNode {
  const ids = stepIdsOf(file);
  const boxes = boxesOf(file, useToolTitles());
  const arrows = arrowsOf(ids.length, links);
  // As text, so that typing in a field does not lay the boxes out again.
  const shape = JSON.stringify({
    boxes: boxes.map(({ part }) => String(part)),
    arrows: arrows.map(({ from, to }) => [String(from), String(to)]),
  } satisfies Shape);
  const layout = useMemo(() => layOut(JSON.parse(shape)), [shape]);

  const nodes = boxes.map((box, index): BoxNode => {
    const status = statusOf(box.part);
    return {
      id: String(box.part),
      type: "box",
      position: layout.corners[index] ?? { x: 0, y: 0 },
      ...BOX,
      measured: BOX,
      connectable: editing !== undefined && typeof box.part === "number",
      ariaRole: "button",
      ariaLabel: status ? `${box.name}, ${status.text}` : box.name,
      domAttributes: { "aria-current": box.part === current },
      data: { box, status, isCurrent: box.part === current },
    };
  });
  const edges = arrows.map(
    ({ from, to, link }, index): ArrowEdge => ({
      id: `${from}-${to}`,
      type: "arrow",
      source: String(from),
      target: String(to),
      className: !link ? styles.implied : link.isRead ? styles.reads : styles.waits,
      markerEnd: link && ARROWHEAD,
      ariaRole: link ? "group" : "presentation",
      ariaLabel: link && `${ids[link.to]} ${link.isRead ? "reads" : "waits for"} ${ids[link.from]}`,
      data: {
        detour: layout.detours[index] ?? [],
        label: link ? `Disconnect ${ids[link.to]} from ${ids[link.from]}` : "",
        onRemove: link && editing && (() => editing.disconnect(link)),
      },
    }),
  );

  const { ref, width, height } = useElementSize<HTMLDivElement>();
  const { getViewport, setViewport, viewportInitialized } = useReactFlow();
  const isMovedByHand = useRef(false);
  const noteMove = (): void => {
    isMovedByHand.current = true;
  };
  // The picture fills its room until someone pans or zooms. From then on it moves only to show the chosen box,
  // as it does if the whole would be too small to read.
  const adjust = useEffectEvent(() => {
    if (width === 0 || !viewportInitialized) return;
    const corner = nodes.find(({ data }) => data.isCurrent)?.position;
    const { x, y, zoom } = getViewport();
    const centerOn = (point: Point, scale: number): void =>
      void setViewport({
        x: width / 2 - (point.x + BOX.width / 2) * scale,
        y: height / 2 - (point.y + BOX.height / 2) * scale,
        zoom: scale,
      });
    if (!isMovedByHand.current) {
      const whole = boundsOf(layout);
      const isTooSmall = Math.min(width / whole.width, height / whole.height) < SMALLEST_READABLE_ZOOM;
      if (corner && isTooSmall) centerOn(corner, CLOSE_ZOOM);
      else void setViewport(getViewportForBounds(whole, width, height, MIN_ZOOM, FIT.maxZoom, FIT.padding));
      return;
    }
    if (!corner) return;
    const [left, top] = [x + corner.x * zoom, y + corner.y * zoom];
    if (left < 0 || top < 0 || left + BOX.width * zoom > width || top + BOX.height * zoom > height)
      centerOn(corner, zoom);
  });
  useLayoutEffect(() => adjust(), [shape, width, height, current, viewportInitialized]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const { id } = (event.target as HTMLElement).dataset;
    const part = boxes.find((box) => String(box.part) === id)?.part;
    if (part === undefined) return;
    if (event.key === "Enter" || event.key === " ") onChoose(part);
    else if (["Delete", "Backspace"].includes(event.key) && typeof part === "number")
      editing?.removeStep(part);
    else return;
    event.preventDefault();
  };

  return (
    <div ref={ref} className={styles.canvas} style={width === 0 ? UNMEASURED : undefined}>
      <ReactFlow
        aria-label="Canvas"
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        forceColorMode={useComputedColorScheme()}
        minZoom={MIN_ZOOM}
        maxZoom={1.5}
        nodesDraggable={false}
        elementsSelectable={false}
        edgesFocusable={false}
        deleteKeyCode={null}
        panActivationKeyCode={null}
        zoomOnDoubleClick={false}
        connectionRadius={60}
        onlyRenderVisibleElements={boxes.length > MANY_BOXES}
        attributionPosition="bottom-right"
        ariaLabelConfig={{
          "node.a11yDescription.default": HINT,
          "node.a11yDescription.keyboardDisabled": HINT,
        }}
        isValidConnection={({ source, target }) => !downstreamOf(links, Number(target)).has(Number(source))}
        onConnect={({ source, target }) => editing?.connect(Number(source), Number(target))}
        onNodeClick={(_, { data }) => onChoose(data.box.part)}
        onKeyDown={onKeyDown}
        onMove={(event) => event && noteMove()}
      >
        <Background gap={18} />
        <Controls
          orientation="horizontal"
          showInteractive={false}
          fitViewOptions={FIT}
          onZoomIn={noteMove}
          onZoomOut={noteMove}
          onFitView={() => {
            isMovedByHand.current = false;
          }}
        />
      </ReactFlow>
    </div>
  );
}
