/** Draws a loss landscape as bands of equal loss, with the path that training took across it. */
import { cssValue } from "@/core/theme";
import type { Size } from "@/ui/measure";
import { drawAxes, frameOf } from "@/views/chart/draw";
import { extentOf, type Range } from "@/views/chart/scale";
import { channelsOf } from "@/views/tensor/heat";

type Grid = (number | null)[][];

export interface Surface {
  points: { x: Grid; y: Grid; z: Grid };
  path?: { x: number[]; y: number[]; z: number[]; intervals: number[] };
  convergence_point: number[];
}

const BANDS = 14;

export const lossRange = ({ points }: Surface): Range => extentOf([points.z.flat()]) ?? [0, 1];

/** Between the grid's points, at a place given in rows and columns. */
function heightAt(grid: Grid, row: number, column: number): number {
  const [top, left] = [Math.floor(row), Math.floor(column)];
  const between = (a: number, b: number, share: number) => a + (b - a) * share;
  const along = (line: Grid[number] | undefined) =>
    between(line?.[left] ?? NaN, line?.[Math.ceil(column)] ?? NaN, column - left);
  return between(along(grid[top]), along(grid[Math.ceil(row)]), row - top);
}

/** Bands are narrower near the lowest loss, which is where the detail matters. */
function paintBands(surface: Surface, width: number, height: number): OffscreenCanvas {
  const { x, z } = surface.points;
  const [low, high] = lossRange(surface);
  const [floor, peak] = [channelsOf("scale-zero"), channelsOf("scale-low")];
  const [rows, columns] = [z.length - 1, (z[0]?.length ?? 1) - 1];
  const xRunsDown = x[0]?.[0] === x[0]?.[1];
  const image = new ImageData(width, height);
  const above = new Float32Array(width);
  for (let top = 0, at = 0; top < height; top++) {
    for (let left = 0; left < width; left++, at += 4) {
      const [across, up] = [(left + 0.5) / width, 1 - (top + 0.5) / height];
      const loss = heightAt(z, rows * (xRunsDown ? across : up), columns * (xRunsDown ? up : across));
      const band = Math.floor(BANDS * Math.sqrt((loss - low) / (high - low)));
      const isEdge = top > 0 && left > 0 && (band !== above[left] || band !== above[left - 1]);
      above[left] = band;
      if (Number.isNaN(band)) continue;
      const share = Math.min(1, (0.85 * band) / BANDS + (isEdge ? 0.15 : 0));
      for (const [channel, from] of floor.entries())
        image.data[at + channel] = from + share * ((peak[channel] ?? 0) - from);
      image.data[at + 3] = 255;
    }
  }
  const sheet = new OffscreenCanvas(width, height);
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  return sheet;
}

export function drawLandscape(context: CanvasRenderingContext2D, size: Size, surface: Surface): void {
  const {
    points,
    path,
    convergence_point: [endX = 0, endY = 0],
  } = surface;
  const frame = frameOf(
    size,
    extentOf([points.x.flat()]) ?? [0, 1],
    extentOf([points.y.flat()]) ?? [0, 1],
    "number",
  );
  const { x, y } = frame;
  const [left, top] = [x.toPixel(x.range[0]), y.toPixel(y.range[1])];
  const [width, height] = [Math.round(x.toPixel(x.range[1]) - left), Math.round(y.toPixel(y.range[0]) - top)];
  if (width < 1 || height < 1) return;
  drawAxes(context, frame);
  context.drawImage(paintBands(surface, width, height), left, top, width, height);

  const stops =
    path?.x.map((across, index) => [x.toPixel(across), y.toPixel(path.y[index] ?? 0)] as const) ?? [];
  context.strokeStyle = context.fillStyle = cssValue("scale-high");
  context.lineWidth = 2;
  context.beginPath();
  for (const stop of stops) context.lineTo(...stop);
  context.stroke();
  for (const [across, down] of stops)
    context.fill(new Path2D(`M${across - 3.5} ${down}a3.5 3.5 0 1 0 0-.01`));
  context.font = `600 12px ${cssValue("font")}`;
  context.strokeStyle = cssValue("surface");
  context.fillStyle = cssValue("text");
  context.lineJoin = "round";
  for (const index of stops.length ? [0, stops.length - 1] : []) {
    const [across = 0, down = 0] = stops[index] ?? [];
    const label = [`${path?.intervals[index] ?? index + 1}`, across, down - 12] as const;
    context.strokeText(...label);
    context.fillText(...label);
  }
  context.strokeStyle = cssValue("text");
  context.stroke(new Path2D(`M${x.toPixel(endX) - 7} ${y.toPixel(endY)}h14m-7-7v14`));
}
