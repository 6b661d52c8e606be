// Places boxes and the arrows between them, from left to right.
import { Graph, layout, type Point } from "@dagrejs/dagre";

export interface Box {
  readonly id: string;
  readonly title: string;
  readonly caption: string;
  readonly tone?: "bad" | "warning";
  readonly isCurrent?: boolean;
  /** Choosing it leads somewhere. */
  readonly opens?: boolean;
}

export interface Arrow {
  readonly from: string;
  readonly to: string;
  readonly label: string;
  readonly isDashed?: boolean;
}

export interface Diagram {
  readonly boxes: readonly Box[];
  readonly arrows: readonly Arrow[];
}

export interface PlacedArrow extends Arrow {
  /** SVG path data. */
  readonly path: string;
  readonly labelAt: Point;
}

export interface Layout {
  /** Each with its top left corner. */
  readonly boxes: (Box & Point)[];
  readonly arrows: PlacedArrow[];
  readonly width: number;
  readonly height: number;
}

/** More than this can be neither read nor laid out without a pause. */
export const MAX_BOXES = 60;
export const MAX_ARROWS = 120;
export const BOX = { width: 200, height: 66 };
const MAX_LABEL_LENGTH = 28;
const CHARACTER_WIDTH = 6.5;
const READABLE_ZOOM = 0.7;
const PADDING_PX = 24;

export function place({ boxes, arrows }: Diagram): Layout {
  const graph = new Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 18, edgesep: 18, ranksep: 50 });
  // The library keeps its nodes in plain objects, where an id such as "constructor" would not be safe.
  const keys = new Map(boxes.map(({ id }, index) => [id, `n${index}`]));
  const keyOf = (id: string): string => keys.get(id) ?? "";
  for (const key of keys.values()) graph.setNode(key, { ...BOX });
  const drawn = merged(arrows.filter(({ from, to }) => keys.has(from) && keys.has(to))).slice(0, MAX_ARROWS);
  for (const { from, to, label } of drawn)
    if (from !== to)
      graph.setEdge(keyOf(from), keyOf(to), {
        // A label without a width would be given no place.
        width: (label.length + 1) * CHARACTER_WIDTH,
        height: 18,
        labelpos: "c",
      });
  if (boxes.length > 0) layout(graph);
  const cornerOf = (id: string): Point => {
    const { x, y } = graph.node(keyOf(id));
    return { x: x - BOX.width / 2, y: y - BOX.height / 2 };
  };
  return {
    boxes: boxes.map((box) => ({ ...box, ...cornerOf(box.id) })),
    arrows: drawn.map((arrow) => {
      if (arrow.from === arrow.to) return { ...arrow, ...loopAbove(cornerOf(arrow.from)) };
      const { points, x, y } = graph.edge(keyOf(arrow.from), keyOf(arrow.to));
      return { ...arrow, path: curveAlong(points), labelAt: { x, y } };
    }),
    width: graph.graph().width ?? 0,
    height: graph.graph().height ?? 0,
  };
}

/** Shows all of a layout if it can then be read, and otherwise what lies around its current box, or its busiest. */
export function firstView(placed: Layout, width: number, height: number): Point & { zoom: number } {
  const fitting = Math.min(
    (width - 2 * PADDING_PX) / placed.width,
    (height - 2 * PADDING_PX) / placed.height,
  );
  const zoom = Math.min(Math.max(fitting, READABLE_ZOOM), 1);
  const arrowCount = ({ id }: Box): number =>
    placed.arrows.filter(({ from, to }) => from === id || to === id).length;
  const { x = 0, y = 0 } =
    placed.boxes.find(({ isCurrent }) => isCurrent) ??
    placed.boxes.toSorted((a, b) => arrowCount(b) - arrowCount(a))[0] ??
    {};
  const offset = (room: number, extent: number, focus: number): number => {
    const spare = room - extent * zoom;
    if (spare >= 0) return spare / 2;
    return Math.min(Math.max(room / 2 - focus * zoom, spare - PADDING_PX), PADDING_PX);
  };
  return {
    x: offset(width, placed.width, x + BOX.width / 2),
    y: offset(height, placed.height, y + BOX.height / 2),
    zoom,
  };
}

/** Arrows with the same ends become one, which has all their labels. */
function merged(arrows: readonly Arrow[]): Arrow[] {
  const groups = new Map<string, Arrow & { labels: Set<string> }>();
  for (const arrow of arrows) {
    const key = JSON.stringify([arrow.from, arrow.to]);
    const { labels = new Set<string>(), isDashed = true } = groups.get(key) ?? {};
    groups.set(key, { ...arrow, labels: labels.add(arrow.label), isDashed: isDashed && !!arrow.isDashed });
  }
  return Array.from(groups.values(), ({ labels, ...arrow }) => {
    const label = [...labels].join(", ");
    return {
      ...arrow,
      label: label.length > MAX_LABEL_LENGTH ? `${label.slice(0, MAX_LABEL_LENGTH - 1)}…` : label,
    };
  });
}

function curveAlong(points: readonly Point[]): string {
  const parts = points.map(({ x, y }, index) => {
    const next = points[index + 1];
    if (index === 0) return `M${x},${y}`;
    return next ? `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}` : `L${x},${y}`;
  });
  return parts.join(" ");
}

function loopAbove({ x, y }: Point): Pick<PlacedArrow, "path" | "labelAt"> {
  return { path: `M${x + 20},${y} c0,-20 30,-20 30,0`, labelAt: { x: x + BOX.width / 2 + 20, y: y - 9 } };
}
