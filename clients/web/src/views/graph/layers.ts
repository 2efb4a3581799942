/** A layered layout in nearly linear time, for the scopes that are too much for Dagre. */
import { at, LAYER_GAP, type Layout, type LayoutRequest, NODE_GAP } from "./layout";

function adjacency(count: number, edges: number[], side: 0 | 1): number[][] {
  const lists = Array.from({ length: count }, (): number[] => []);
  for (let edge = 0; edge < edges.length; edge += 2)
    lists[at(edges, edge + side)]?.push(at(edges, edge + 1 - side));
  return lists;
}

/** Each node lies below its producers, and a source just above its first consumer. A cycle is cut at its first node. */
export function assignLayers({ sizes, edges }: LayoutRequest): Int32Array {
  const count = sizes.length / 2;
  const consumers = adjacency(count, edges, 0);
  const waiting = Int32Array.from(adjacency(count, edges, 1), ({ length }) => length);
  const sources = [...waiting.keys()].filter((node) => !waiting[node]);
  const layers = new Int32Array(count);
  const queue = [...sources];
  for (let next = 0, cut = 0; next < count; next++) {
    if (next === queue.length) {
      while (!waiting[cut]) cut++;
      waiting[cut] = 0;
      queue.push(cut);
    }
    const node = at(queue, next);
    for (const consumer of consumers[node] ?? []) {
      if (!waiting[consumer]) continue;
      layers[consumer] = Math.max(at(layers, consumer), at(layers, node) + 1);
      waiting[consumer] = at(waiting, consumer) - 1;
      if (!waiting[consumer]) queue.push(consumer);
    }
  }
  for (const node of sources) {
    const first =
      consumers[node]?.reduce((least, consumer) => Math.min(least, at(layers, consumer)), Infinity) ?? 0;
    if (first < Infinity) layers[node] = Math.max(0, first - 1);
  }
  return layers;
}

interface Row {
  nodes: number[];
  width: number;
  height: number;
}

/** Nodes go under their producers, and a layer that is too wide takes several rows. */
function fillRows({ sizes, edges }: LayoutRequest, layers: Int32Array, widest: number): Row[] {
  const producers = adjacency(layers.length, edges, 1);
  const members: number[][] = [];
  for (const [node, layer] of layers.entries()) {
    members[layer] ??= [];
    members[layer].push(node);
  }
  const across = new Float64Array(layers.length);
  const rows: Row[] = [];
  for (const nodes of members.filter(Boolean)) {
    for (const node of nodes) {
      const above = producers[node] ?? [];
      across[node] = above.reduce((sum, producer) => sum + at(across, producer), 0) / (above.length || 1);
    }
    let row: Row | undefined;
    for (const [order, node] of nodes.sort((a, b) => at(across, a) - at(across, b)).entries()) {
      across[node] = (order + 0.5) / nodes.length - 0.5;
      if (!row || row.width + at(sizes, 2 * node) > widest) {
        row = { nodes: [], width: -NODE_GAP, height: 0 };
        rows.push(row);
      }
      row.nodes.push(node);
      row.width += at(sizes, 2 * node) + NODE_GAP;
      row.height = Math.max(row.height, at(sizes, 2 * node + 1));
    }
  }
  return rows;
}

const LEAST_WIDTH = 640;
const LEAST_COLUMN_HEIGHT = 4000;

/** A long chain goes on in the next column, as in a newspaper, so that the whole is never a thread. */
export function layOutInLayers(request: LayoutRequest, layers: Int32Array): Layout {
  const { sizes } = request;
  let area = 0;
  for (const node of layers.keys())
    area += (at(sizes, 2 * node) + NODE_GAP) * (at(sizes, 2 * node + 1) + LAYER_GAP);
  const rows = fillRows(request, layers, Math.max(LEAST_WIDTH, 1.4 * Math.sqrt(area)));
  const columnWidth = rows.reduce((most, { width }) => Math.max(most, width), 0);
  const length = rows.reduce((sum, { height }) => sum + height + LAYER_GAP, 0);
  const tallest = Math.max(LEAST_COLUMN_HEIGHT, Math.sqrt(length * columnWidth));

  const layout = { width: columnWidth, height: 0, places: new Float64Array(sizes.length) };
  let top = 0;
  for (const row of rows) {
    if (top > tallest) {
      top = 0;
      layout.width += columnWidth + 3 * NODE_GAP;
    }
    let left = layout.width - (columnWidth + row.width) / 2;
    for (const node of row.nodes) {
      layout.places.set([left, top], 2 * node);
      left += at(sizes, 2 * node) + NODE_GAP;
    }
    layout.height = Math.max(layout.height, top + row.height);
    top += row.height + (request.edges.length ? LAYER_GAP : NODE_GAP);
  }
  return layout;
}
