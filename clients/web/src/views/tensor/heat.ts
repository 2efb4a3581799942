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
const pixelOf = ([red = 0, green = 0, blue = 0]: number[]) =>
  ((255 << 24) | (blue << 16) | (green << 8) | red) >>> 0;

/** From the most negative through zero to the most positive. */
function palette(): Uint32Array {
  const zero = channelsOf("scale-zero");
  const [low, high] = [channelsOf("scale-low"), channelsOf("scale-high")];
  return Uint32Array.from({ length: 2 * SHADES + 1 }, (_, shade) => {
    const share = strengthOf((shade - SHADES) / SHADES);
    return pixelOf(
      (shade < SHADES ? low : high).map((end, channel) =>
        Math.round(end * share + (zero[channel] ?? 0) * (1 - share)),
      ),
    );
  });
}

/** The least distance between marks, each way. */
export const MARK_PITCH = MARK_SIZE + 6;

export function drawTile(context: CanvasRenderingContext2D, size: Size, tile: Tile, at: DOMRect): void {
  const { values, rows, columns, transposed } = tile;
  const image = new ImageData(columns, rows);
  const pixels = new Uint32Array(image.data.buffer);
  const shades = palette();
  const [nan, inf] = [pixelOf(channelsOf("nan")), pixelOf(channelsOf("inf"))];
  const magnitude = tile.magnitude || 1;
  const faults = new Map<number, Mark>(); // one of each kind in each square of the screen
  const inside = (pixel: number, length: number) =>
    Math.round(clamp(pixel, MARK_PITCH / 2, length - MARK_PITCH / 2));
  for (let row = 0, pixel = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++, pixel++) {
      const value = values[transposed ? column * rows + row : pixel] ?? 0;
      if (Number.isFinite(value)) {
        pixels[pixel] = shades[SHADES + Math.round(SHADES * clamp(value / magnitude, -1, 1))] ?? 0;
        continue;
      }
      pixels[pixel] = Number.isNaN(value) ? nan : inf;
      const x = at.x + ((column + 0.5) * at.width) / columns;
      const y = at.y + ((row + 0.5) * at.height) / rows;
      const square = Math.floor(y / MARK_PITCH) * size.width + Math.floor(x / MARK_PITCH);
      const key = 3 * square + (Math.sign(value) || 0);
      if (!faults.has(key) && x >= 0 && y >= 0 && x <= size.width && y <= size.height)
        faults.set(key, { value, x: inside(x, size.width), y: inside(y, size.height) });
    }
  }
  const buffer = new OffscreenCanvas(columns, rows);
  buffer.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(buffer, at.x, at.y, at.width, at.height);
  for (const { value, x, y } of spaceOut([...faults.values()], size, MARK_PITCH)) {
    context.fillStyle = cssValue(Number.isNaN(value) ? "nan" : "inf");
    context.fillRect(x - MARK_SIZE / 2 - 2, y - MARK_SIZE / 2 - 2, MARK_SIZE + 4, MARK_SIZE + 4);
    drawMark(context, value, x, y, cssValue("surface"));
  }
}
