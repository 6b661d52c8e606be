// A workflow's file holds no positions, so the boxes are laid out from how they are connected.
import { Graph, layout } from "@dagrejs/dagre";

export const BOX = { width: 196, height: 58 };

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Shape {
  readonly boxes: readonly string[];
  readonly arrows: readonly (readonly [from: string, to: string])[];
}

export interface Layout {
  /** The top left corner of each box. */
  readonly corners: readonly Point[];
  /** For each arrow, where it passes between the boxes of the rows that it skips. */
  readonly detours: readonly (readonly Point[])[];
}

const GAP = { x: 20, y: 42 };
/** The library would hold the page up with more boxes and arrows than this, so those go in a grid. */
const MAX_ARRANGED = 300;

export function layOut({ boxes, arrows }: Shape): Layout {
  if (boxes.length + arrows.length > MAX_ARRANGED) {
    const columns = Math.ceil(Math.sqrt(boxes.length) / 2);
    const corners = boxes.map((_, index) => ({
      x: (index % columns) * (BOX.width + GAP.x),
      y: Math.floor(index / columns) * (BOX.height + GAP.y),
    }));
    return { corners, detours: arrows.map(() => []) };
  }
  const graph = new Graph();
  graph.setGraph({ nodesep: GAP.x, ranksep: GAP.y, edgesep: 14 });
  for (const id of boxes) graph.setNode(id, { ...BOX });
  for (const [from, to] of arrows) graph.setEdge(from, to, {});
  layout(graph);
  // The library puts the later of two boxes on the left, so its picture is mirrored to read like the file.
  const mirrored = ({ x, y }: Point): Point => ({ x: -x, y });
  return {
    corners: boxes.map((id) => {
      const { x, y } = mirrored(graph.node(id) as Point);
      return { x: x - BOX.width / 2, y: y - BOX.height / 2 };
    }),
    // The points lie by turns in a row and between two rows.
    detours: arrows.map(([from, to]) =>
      (graph.edge(from, to).points as Point[])
        .slice(1, -1)
        .filter((_, index) => index % 2 === 1)
        .map(mirrored),
    ),
  };
}

/** The rectangle around all the boxes. */
export function boundsOf({ corners }: Layout): Point & typeof BOX {
  const [xs, ys] = [corners.map(({ x }) => x), corners.map(({ y }) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x + BOX.width, height: Math.max(...ys) - y + BOX.height };
}

/** An arrow's SVG path, and a point on it for a button. */
export function pathOf(from: Point, detour: readonly Point[], to: Point): { path: string; middle: Point } {
  const curve = (a: Point, b: Point): string => {
    const bend = Math.max(Math.abs(b.y - a.y) / 2, 16);
    return `C${a.x},${a.y + bend} ${b.x},${b.y - bend} ${b.x},${b.y}`;
  };
  let [path, last] = [`M${from.x},${from.y}`, from];
  for (const { x, y } of detour) {
    path += `${curve(last, { x, y: y - BOX.height / 2 })}v${BOX.height}`;
    last = { x, y: y + BOX.height / 2 };
  }
  const middle = detour[0] ?? { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 };
  return { path: path + curve(last, to), middle };
}
