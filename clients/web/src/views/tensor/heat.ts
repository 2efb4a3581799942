/** Draws a tile. */
import { clamp } from "@/core/format";
import { cssValue } from "@/core/theme";
import { drawMark, MARK_SIZE } from "@/ui/marks";
import type { Size } from "@/ui/measure";
import { type Mark, spaceOut } from "./spacing";

export interface Tile {
  values: Float32Array | Float64Array;
  rows: number;
  columns: number;
  /** Whether `values` goes column by column. */
  transposed: boolean;
  magnitude: number;
}

const SHADES = 255;

/** How strong the colour is for a share of the largest magnitude. Most of a real tensor is far below that. */
export const strengthOf = (share: number): number => Math.sqrt(Math.min(1, Math.abs(share)));

export const channelsOf = (name: string) =>
  [1, 3, 5].map((at) => Number.parseInt(cssValue(name).slice(at, at + 2), 16));
const pixelOf = (red = 0, green = 0, blue = 0) => ((255 << 24) | (blue << 16) | (green << 8) | red) >>> 0;

/** From the most negative through zero to the most positive. */
function palette(): Uint32Array {
  const [red = 0, green = 0, blue = 0] = channelsOf("scale-zero");
  const shades = new Uint32Array(2 * SHADES + 1);
  for (const side of [-1, 1]) {
    const [toRed = 0, toGreen = 0, toBlue = 0] = channelsOf(side < 0 ? "scale-low" : "scale-high");
    for (let shade = 0; shade <= SHADES; shade++) {
      const share = strengthOf(shade / SHADES);
      shades[SHADES + side * shade] = pixelOf(
        red + share * (toRed - red),
        green + share * (toGreen - green),
        blue + share * (toBlue - blue),
      );
    }
  }
  return shades;
}

/** Colours the finite values, and gives the places of the others. It is kept small, to be compiled at once. */
function paintFinite({ values, magnitude }: Tile, shades: Uint32Array, pixels: Uint32Array): number[] {
  const faults: number[] = [];
  const unit = magnitude || 1;
  for (let at = 0, count = pixels.length; at < count; at++) {
    const share = (values[at] as number) / unit;
    if (share >= -1 && share <= 1) pixels[at] = shades[(SHADES * share + SHADES + 0.5) | 0] as number;
    else if (Number.isFinite(values[at])) pixels[at] = shades[share < 0 ? 0 : 2 * SHADES] as number;
    else faults.push(at);
  }
  return faults;
}

/** The least distance between marks, each way. */
export const MARK_PITCH = MARK_SIZE + 6;

/** One fault of each kind in each square of the screen. */
function marksOf(faults: readonly number[], tile: Tile, at: DOMRect, size: Size): Mark[] {
  const { values, rows, columns, transposed } = tile;
  const inside = (pixel: number, length: number) =>
    Math.round(clamp(pixel, MARK_PITCH / 2, length - MARK_PITCH / 2));
  const marks = new Map<number, Mark>();
  for (const fault of faults) {
    const value = values[fault] ?? NaN;
    const row = transposed ? fault % rows : Math.floor(fault / columns);
    const column = transposed ? Math.floor(fault / rows) : fault % columns;
    const x = at.x + ((column + 0.5) * at.width) / columns;
    const y = at.y + ((row + 0.5) * at.height) / rows;
    const square = Math.floor(y / MARK_PITCH) * size.width + Math.floor(x / MARK_PITCH);
    const key = 3 * square + (Math.sign(value) || 0);
    if (!marks.has(key) && x >= 0 && y >= 0 && x <= size.width && y <= size.height)
      marks.set(key, { value, x: inside(x, size.width), y: inside(y, size.height) });
  }
  return [...marks.values()];
}

export function drawTile(context: CanvasRenderingContext2D, size: Size, tile: Tile, at: DOMRect): void {
  const { values, rows, columns, transposed } = tile;
  const image = transposed ? new ImageData(rows, columns) : new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  const faults = paintFinite(tile, palette(), pixels);
  const [nan, inf] = [pixelOf(...channelsOf("nan")), pixelOf(...channelsOf("inf"))];
  for (const fault of faults) pixels[fault] = Number.isNaN(values[fault]) ? nan : inf;

  const buffer = new OffscreenCanvas(image.width, image.height);
  buffer.getContext("2d")?.putImageData(image, 0, 0);
  context.save();
  context.imageSmoothingEnabled = false;
  if (transposed) context.transform(0, at.height, at.width, 0, at.x, at.y);
  else context.transform(at.width, 0, 0, at.height, at.x, at.y);
  context.drawImage(buffer, 0, 0, 1, 1);
  context.restore();

  for (const { value, x, y } of spaceOut(marksOf(faults, tile, at, size), size, MARK_PITCH)) {
    context.fillStyle = cssValue(Number.isNaN(value) ? "nan" : "inf");
    context.fillRect(x - MARK_SIZE / 2 - 2, y - MARK_SIZE / 2 - 2, MARK_SIZE + 4, MARK_SIZE + 4);
    drawMark(context, value, x, y, cssValue("surface"));
  }
}
