/** The open scopes as boxes within boxes. */
import { clamp } from "@/core/format";
import type { Point } from "@/ui/viewer";
import { arrange } from "./arrange";
import { fold, type Item } from "./fold";
import { at } from "./layout";
import { type GraphNode, type GraphSource, type Links, lastSegment, parentOf, type Scope } from "./source";

export interface Rect extends Point {
  width: number;
  height: number;
}

/** Its place is within the contents of the box around it. */
export interface Box extends Rect {
  item: Item;
  contents?: Contents;
}

export interface Contents {
  width: number;
  height: number;
  boxes: Box[];
  edges: number[];
  /** How many of the edges carry data. The rest are control edges. */
  dataEdges: number;
  bends?: number[][];
}

export const HEADER = 28;
const PADDING = 10;
export const LETTER_WIDTH = 7;
const NODE_HEIGHT = 38;

const textWidth = ({ path, note }: Item) =>
  clamp(LETTER_WIDTH * Math.max(lastSegment(path).length, 0.85 * note.length) + 28, 72, 240);

/** Where a box's contents begin, from its own corner. */
export const insetOf = ({ width, contents }: Box): Point => ({
  x: (width - (contents?.width ?? 0)) / 2,
  y: HEADER,
});

async function place(
  scope: Scope,
  inner: ReadonlyMap<Item, Contents>,
  abort: AbortSignal,
): Promise<Contents> {
  const sizes: number[] = [];
  for (const item of scope.children) {
    const contents = inner.get(item);
    if (contents)
      sizes.push(
        Math.max(contents.width + 2 * PADDING, textWidth(item) + 12),
        contents.height + HEADER + PADDING,
      );
    else sizes.push(textWidth(item), NODE_HEIGHT);
  }
  const edges = scope.edges.concat(scope.controlEdges);
  const { width, height, places, bends } = await arrange({ sizes, edges }, abort);
  const boxes = scope.children.map((item, index) => ({
    item,
    contents: inner.get(item),
    x: at(places, 2 * index),
    y: at(places, 2 * index + 1),
    width: at(sizes, 2 * index),
    height: at(sizes, 2 * index + 1),
  }));
  return { width, height, boxes, edges, dataEdges: scope.edges.length / 2, bends };
}

/** Scopes are laid out from the inside, since each needs the size of those in it. */
export async function buildScene(
  open: ReadonlyMap<string, Scope>,
  unfolded: ReadonlySet<string>,
  abort: AbortSignal,
  path = "",
): Promise<Contents | undefined> {
  const listing = open.get(path);
  if (!listing) return undefined;
  const scope = fold(listing, (child) => open.has(child) || unfolded.has(child));
  const inner = new Map<Item, Contents>();
  for (const item of scope.children) {
    const contents =
      item.path !== path && open.has(item.path) && (await buildScene(open, unfolded, abort, item.path));
    if (contents) inner.set(item, contents);
  }
  return place(scope, inner, abort);
}

const MOST_NEIGHBOURS = 10;

/** The node, and what is up to two hops upstream and downstream, each with the name of its scope. */
export async function buildNearby(source: GraphSource, centre: Links, abort: AbortSignal): Promise<Contents> {
  const children: GraphNode[] = [centre.node];
  const edges: number[] = [];
  function indexOf(node: GraphNode): number {
    const found = children.findIndex(({ path }) => path === node.path);
    return found < 0 ? children.push(node) - 1 : found;
  }
  for (const side of ["inputs", "outputs"] as const) {
    const near = centre[side].slice(0, MOST_NEIGHBOURS);
    for (const links of [centre, ...(await Promise.all(near.map(({ path }) => source.links(path, abort))))]) {
      for (const other of links[side].slice(0, MOST_NEIGHBOURS)) {
        const pair = [indexOf(links.node), indexOf(other)];
        edges.push(...(side === "inputs" ? pair.reverse() : pair));
      }
    }
  }
  const located = children.map((node) => ({ ...node, note: lastSegment(parentOf(node.path)) || node.note }));
  return place({ children: located, edges, controlEdges: [] }, new Map(), abort);
}

export interface Found extends Rect {
  box: Box;
}

/** The innermost box that passes the test at each level, with its place in the whole. */
function descend(
  contents: Contents,
  test: (box: Box, origin: Point) => boolean,
  origin: Point = { x: 0, y: 0 },
): Found | undefined {
  const box = contents.boxes.find((candidate) => test(candidate, origin));
  if (!box) return undefined;
  const found = { box, x: origin.x + box.x, y: origin.y + box.y, width: box.width, height: box.height };
  const inset = insetOf(box);
  return (
    (box.contents && descend(box.contents, test, { x: found.x + inset.x, y: found.y + inset.y })) ?? found
  );
}

const holds = (scope: string, path: string) => path.startsWith(scope) && (path[scope.length] ?? "/") === "/";

/** The node's box, or that of the closed scope or fold that hides it. */
export const findBox = (scene: Contents, path: string): Found | undefined =>
  descend(scene, ({ item }) => item.folded?.some((member) => holds(member, path)) ?? holds(item.path, path));

export const boxAt = (scene: Contents, { x, y }: Point): Found | undefined =>
  descend(scene, (box, origin) => {
    const [right, down] = [x - origin.x - box.x, y - origin.y - box.y];
    return right >= 0 && right <= box.width && down >= 0 && down <= box.height;
  });
