import fc from "fast-check";
import { expect, test } from "vitest";
import { insertRows } from "../../../broker/store/rows.js";
import { openMemory } from "../../support/memory.js";

const idOf = (n) => `${n}`.padStart(6, "0");

/** Puts numbered nodes, and an edge for each pair, straight into the database. */
function fill(store, size, pairs) {
  const row = (n) => ({
    stack: "default",
    id: idOf(n),
    source: "operator",
    created_at: 0,
    updated_at: 0,
    label: '"x"',
    properties: "{}",
  });
  const edge = ([from, to], n) => ({ ...row(n), source_node_id: idOf(from), target_node_id: idOf(to) });
  return store.write(async (db) => {
    await db("graph_nodes").delete();
    await insertRows(
      db,
      "graph_nodes",
      Array.from({ length: size }, (_, n) => row(n)),
    );
    await insertRows(db, "graph_edges", pairs.map(edge));
  });
}

function arcsOf([from, to], direction) {
  return {
    out: [[from, to]],
    in: [[to, from]],
    both: [
      [from, to],
      [to, from],
    ],
  }[direction];
}

/** From node 0, by relaxing every arc until nothing can change. */
function distancesIn(size, arcs) {
  const distances = Array.from({ length: size }, (_, n) => (n === 0 ? 0 : Infinity));
  for (const _ of distances)
    for (const [from, to] of arcs) distances[to] = Math.min(distances[to], distances[from] + 1);
  return distances;
}

test("neighbours and paths agree with brute force on random graphs", async () => {
  const { store, operator } = await openMemory();
  const size = 10;
  const node = fc.nat(size - 1);
  const graphs = fc.array(fc.tuple(node, node), { minLength: 6, maxLength: 22 });
  const property = fc.asyncProperty(
    graphs,
    fc.constantFrom("out", "in", "both"),
    node,
    fc.integer({ min: 1, max: 4 }),
    async (pairs, direction, goal, depth) => {
      await fill(store, size, pairs);
      const distances = distancesIn(
        size,
        pairs.flatMap((pair) => arcsOf(pair, direction)),
      );

      const around = await operator.getNeighbours({ nodeId: idOf(0), direction, depth });
      expect(around.nodes.map(({ id }) => distances[Number(id)])).toEqual(
        distances.filter((d) => d > 0 && d <= depth).sort(),
      );
      const leadsOn = ([from, to]) => distances[to] <= depth && distances[to] === distances[from] + 1;
      expect(around.edges.map(({ id }) => id).sort()).toEqual(
        pairs.flatMap((pair, n) => (arcsOf(pair, direction).some(leadsOn) ? idOf(n) : [])),
      );

      const path = await operator.findShortestPath({ fromNodeId: idOf(0), toNodeId: idOf(goal), direction });
      const nodes = path.nodes.map(({ id }) => Number(id));
      if (distances[goal] === Infinity) return void expect([nodes, path.edges]).toEqual([[], []]);
      expect([nodes[0], nodes.at(-1), nodes.length, path.edges.length]).toEqual([
        0,
        goal,
        distances[goal] + 1,
        distances[goal],
      ]);
      for (const [step, { id }] of path.edges.entries()) {
        expect(arcsOf(pairs[Number(id)], direction)).toContainEqual(nodes.slice(step, step + 2));
      }
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 50 });
});

test("a hub with more edges than one read holds is followed whole, or up to the limit", async () => {
  const { store, operator } = await openMemory();
  const spokes = Array.from({ length: 4100 }, (_, n) => [2, n + 6]);
  await fill(store, 4106, [[0, 1], [0, 2], [0, 3], [1, 4], [3, 5], ...spokes]);
  const request = { nodeId: idOf(0), depth: 2, direction: "out" };
  const whole = await operator.getNeighbours({ ...request, limit: 4105 });
  expect([new Set(whole.nodes.map(({ id }) => id)).size, whole.edges.length, whole.truncated]).toEqual([
    4105,
    4105,
    false,
  ]);
  const some = await operator.getNeighbours({ ...request, limit: 4 });
  expect([some.nodes.map(({ id }) => Number(id)), some.edges.length, some.truncated]).toEqual([
    [1, 2, 3, 4],
    4,
    true,
  ]);
});
