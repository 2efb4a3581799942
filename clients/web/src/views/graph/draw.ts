import { clamp, formatCount } from "@/core/format";
import { cssValue } from "@/core/theme";
import type { Size } from "@/ui/measure";
import type { Point } from "@/ui/viewer";
import { at } from "./layout";
import { type Box, type Contents, type Found, HEADER, insetOf, LETTER_WIDTH, type Rect } from "./scene";
import { lastSegment } from "./source";

/** The point of the scene that is in the middle of the canvas. */
export interface Camera extends Point {
  scale: number;
}

export interface Emphasis {
  selected?: Found;
  inputs: Found[];
  outputs: Found[];
  /** Boxes that are, or hide, a node at fault. */
  flagged: ReadonlySet<Box>;
}

type Context = CanvasRenderingContext2D;

/** The least scales at which text, and then outlines and edges, are worth drawing. */
const TEXT_SCALE = 0.42;
const DETAIL_SCALE = 0.16;

export function viewOf({ x, y, scale }: Camera, size: Size): Rect {
  const [width, height] = [size.width / scale, size.height / scale];
  return { x: x - width / 2, y: y - height / 2, width, height };
}

const overlaps = (a: Rect, b: Rect) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** An edge meets a wide box above or below where it comes from. */
function port(box: Rect, towards: Point): Point {
  const reach = Math.max(0, box.width / 2 - 24);
  const middle = box.x + box.width / 2;
  return {
    x: middle + clamp((towards.x - middle) * (box.height > 2 * HEADER ? 1 : 0.4), -reach, reach),
    y: towards.y > box.y + box.height / 2 ? box.y + box.height : box.y,
  };
}

const middleOf = ({ x, y, width, height }: Rect): Point => ({ x: x + width / 2, y: y + height / 2 });

function traceEdge(context: Context, from: Rect, to: Rect, bends: readonly number[] = []): void {
  // One bend is only the middle of the gap between two layers.
  const between =
    bends.length > 2
      ? Array.from({ length: bends.length / 2 }, (_, bend) => ({
          x: at(bends, 2 * bend),
          y: at(bends, 2 * bend + 1),
        }))
      : [];
  let last = port(from, between[0] ?? middleOf(to));
  const end = port(to, between.at(-1) ?? last);
  if (!between.length) last = port(from, end);
  context.moveTo(last.x, last.y);
  for (const next of [...between, end]) {
    const half = (last.y + next.y) / 2;
    context.bezierCurveTo(last.x, half, next.x, half, next.x, next.y);
    last = next;
  }
  const back = end.y === to.y ? -5 : 5;
  context.moveTo(end.x - 3.5, end.y + back);
  context.lineTo(end.x, end.y);
  context.lineTo(end.x + 3.5, end.y + back);
}

/** A graph of thousands has edges that run far. Only those with an end in sight are drawn there. */
const MOST_FAR_EDGES = 2000;

function drawEdges(
  context: Context,
  { boxes, edges, bends, dataEdges }: Contents,
  view: Rect,
  selected?: Box,
): void {
  const many = edges.length > 2 * MOST_FAR_EDGES;
  for (let edge = 0; 2 * edge < edges.length; edge++) {
    const [from, to] = [boxes[at(edges, 2 * edge)], boxes[at(edges, 2 * edge + 1)]];
    if (!from || !to || (many && !overlaps(from, view) && !overlaps(to, view))) continue;
    if (
      Math.min(from.y, to.y) > view.y + view.height ||
      Math.max(from.y + from.height, to.y + to.height) < view.y
    )
      continue;
    const active = from === selected || to === selected;
    context.strokeStyle = cssValue(active ? "accent" : "line-strong");
    context.lineWidth = active ? 1.6 : 1;
    context.setLineDash(edge < dataEdges ? [] : [3, 3]);
    context.beginPath();
    traceEdge(context, from, to, bends?.[edge]);
    context.stroke();
  }
  context.setLineDash([]);
}

function drawText(context: Context, box: Box): void {
  const { item, contents, x, y, width } = box;
  const name = lastSegment(item.path);
  const room = Math.floor((width - 24) / LETTER_WIDTH);
  const label = name.length > room ? `…${name.slice(1 - room)}` : name;
  context.fillStyle = cssValue("text");
  context.font = `${item.kind === "scope" ? 600 : 400} 12px ${cssValue("font")}`;
  context.textAlign = contents ? "left" : "center";
  if (contents) context.fillText(`▾ ${label}`, x + 9, y + HEADER / 2, width - 16);
  else context.fillText(label, x + width / 2, y + (item.note ? 13 : 19), width - 12);
  if (contents) return;
  context.fillStyle = cssValue("muted");
  context.font = `10px ${cssValue("font")}`;
  context.fillText(item.kind === "scope" ? `▸ ${item.note}` : item.note, x + width / 2, y + 28, width - 16);
}

function drawBadge(context: Context, { x, y, width }: Box, text: string): void {
  const length = 10 + 6 * text.length;
  context.fillStyle = cssValue("danger");
  context.beginPath();
  context.roundRect(x + width - length + 6, y - 8, length, 16, 8);
  context.fill();
  context.fillStyle = cssValue("on-accent");
  context.font = `600 10px ${cssValue("font")}`;
  context.textAlign = "center";
  context.fillText(text, x + width - length / 2 + 6, y + 0.5);
}

const RADII = { operator: 4, scope: 8, parameter: 19, constant: 19 };

function drawBox(
  context: Context,
  box: Box,
  scale: number,
  depth: number,
  { selected, flagged }: Emphasis,
): void {
  const { item, contents, x, y, width, height } = box;
  const atFault = !contents && (item.hits > 0 || flagged.has(box));
  const isSelected = selected?.box === box;
  const plain = item.kind !== "scope" ? "surface" : "hover";
  context.fillStyle = cssValue(
    contents
      ? depth % 2
        ? "surface"
        : "raised"
      : atFault
        ? "danger-soft"
        : isSelected
          ? "accent-soft"
          : plain,
  );
  context.strokeStyle = cssValue(isSelected ? "accent" : atFault ? "danger" : "line-strong");
  context.lineWidth = isSelected ? Math.max(2.5, 1.5 / scale) : contents ? 0.6 : 1;
  context.setLineDash(item.kind === "constant" ? [3, 2] : []);
  for (const shift of item.folded ? [6, 3, 0] : [0]) {
    context.beginPath();
    context.roundRect(x + shift, y + shift, width, height, RADII[item.kind]);
    context.fill();
    context.stroke();
  }
  context.setLineDash([]);
  if (scale < TEXT_SCALE) return;
  drawText(context, box);
  if (atFault)
    drawBadge(context, box, item.kind === "scope" && item.hits ? `! ${formatCount(item.hits)}` : "!");
}

/** From afar a box is a speck, and specks that share a pixel or two are drawn once. */
function drawSpecks(
  context: Context,
  boxes: readonly Box[],
  view: Rect,
  scale: number,
  { flagged }: Emphasis,
): void {
  const least = 3 / scale;
  const columns = Math.ceil(view.width / least) + 1;
  const taken = new Uint8Array(columns * (Math.ceil(view.height / least) + 1));
  for (const box of boxes) {
    if (box.contents || !overlaps(box, view)) continue;
    const rank = box.item.hits || flagged.has(box) ? 2 : 1;
    const cell = Math.floor((box.y - view.y) / least) * columns + Math.floor((box.x - view.x) / least);
    if (box.width < 2 * least && (taken[cell] ?? 0) >= rank) continue;
    taken[cell] = rank;
    context.fillStyle = rank === 2 ? cssValue("danger") : cssValue("line-strong");
    context.fillRect(box.x, box.y, Math.max(box.width, least * 0.7), Math.max(box.height, least * 0.7));
  }
}

/** Calls `draw` for the contents and for each open scope in sight, outermost first and in its own coordinates. */
function eachInSight(
  context: Context,
  contents: Contents,
  view: Rect,
  depth: number,
  draw: (contents: Contents, view: Rect, depth: number) => void,
): void {
  draw(contents, view, depth);
  for (const box of contents.boxes) {
    if (!box.contents || !overlaps(box, view)) continue;
    const inset = insetOf(box);
    const [x, y] = [box.x + inset.x, box.y + inset.y];
    context.save();
    context.translate(x, y);
    eachInSight(context, box.contents, { ...view, x: view.x - x, y: view.y - y }, depth + 1, draw);
    context.restore();
  }
}

/** An edge that no layout has made room for. Between boxes in one column it swings out to the left or right. */
function traceDetour(context: Context, from: Rect, to: Rect, side: -1 | 1): void {
  const [start, end] = [middleOf(from), middleOf(to)];
  const towards =
    Math.abs(end.x - start.x) > (from.width + to.width) / 2 + 40 ? Math.sign(end.x - start.x) : 0;
  const [leaves, arrives] = [towards || side, -towards || side];
  start.x += (leaves * from.width) / 2;
  end.x += (arrives * to.width) / 2;
  const swing = 36 + Math.min(60, Math.abs(end.y - start.y) / 6);
  context.moveTo(start.x, start.y);
  context.bezierCurveTo(start.x + leaves * swing, start.y, end.x + arrives * swing, end.y, end.x, end.y);
  for (const rise of [-3.5, 3.5]) {
    context.moveTo(end.x, end.y);
    context.lineTo(end.x + 6 * arrives, end.y + rise);
  }
}

/** The selection's edges to other scopes, which no one scope's layout has. */
function drawFarEdges(context: Context, { selected, inputs, outputs }: Emphasis): void {
  if (!selected) return;
  const apart = (other: Found) =>
    other.box !== selected.box &&
    (other.x - other.box.x !== selected.x - selected.box.x ||
      other.y - other.box.y !== selected.y - selected.box.y);
  context.strokeStyle = cssValue("accent");
  context.lineWidth = 1.2;
  context.setLineDash([5, 3]);
  context.beginPath();
  for (const input of inputs.filter(apart)) traceDetour(context, input, selected, -1);
  for (const output of outputs.filter(apart)) traceDetour(context, selected, output, 1);
  context.stroke();
  context.setLineDash([]);
}

export function drawScene(
  context: Context,
  size: Size,
  scene: Contents,
  camera: Camera,
  emphasis: Emphasis,
): void {
  const view = viewOf(camera, size);
  context.scale(camera.scale, camera.scale);
  context.translate(-view.x, -view.y);
  context.textBaseline = "middle";
  const { scale } = camera;
  const detailed = scale >= DETAIL_SCALE;
  const selected = emphasis.selected?.box;
  eachInSight(context, scene, view, 0, (contents, own, depth) => {
    if (detailed) drawEdges(context, contents, own, selected);
    for (const box of contents.boxes)
      if (box.contents && overlaps(box, own)) drawBox(context, box, scale, depth, emphasis);
  });
  drawFarEdges(context, emphasis);
  eachInSight(context, scene, view, 0, ({ boxes }, own, depth) => {
    if (!detailed) drawSpecks(context, boxes, own, scale, emphasis);
    for (const box of boxes)
      if (!box.contents && (detailed || box === selected) && overlaps(box, own))
        drawBox(context, box, scale, depth, emphasis);
  });
}
