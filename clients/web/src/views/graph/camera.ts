/** Where the picture of a graph looks. */
import { clamp } from "@/core/format";
import type { Size } from "@/ui/measure";
import type { Point } from "@/ui/viewer";
import { type Camera, viewOf } from "./draw";
import type { Rect } from "./scene";

const MARGIN = 14;
const READABLE = 0.8;

export function fitting({ x, y, width, height }: Rect, size: Size): Camera {
  const scale = Math.min(
    1,
    Math.max(1, size.width - 2 * MARGIN) / width,
    Math.max(1, size.height - 2 * MARGIN) / height,
  );
  return { x: x + width / 2, y: y + height / 2, scale };
}

/** All of the rectangle if its text can then be read, and otherwise its top. */
function reading(rect: Rect, size: Size): Camera {
  const whole = fitting(rect, size);
  if (whole.scale >= READABLE) return whole;
  return {
    x: whole.x,
    y: Math.min(whole.y, rect.y + (size.height / 2 - MARGIN) / READABLE),
    scale: READABLE,
  };
}

/** A camera that shows the target well: the present one, if that shows what is around it too. */
export function following(
  camera: Camera | undefined,
  whole: Rect,
  target: Rect | undefined,
  size: Size,
): Camera {
  if (!target || fitting(whole, size).scale >= READABLE) return reading(whole, size);
  if (!camera || camera.scale < READABLE) return reading(target, size);
  const { width, height } = viewOf(camera, size);
  const near =
    Math.abs(target.x + target.width / 2 - camera.x) + target.width / 2 < 0.4 * width &&
    Math.abs(target.y + target.height / 2 - camera.y) + target.height / 2 < 0.25 * height;
  return near ? camera : reading(target, size);
}

export const toScene = (camera: Camera, size: Size, pixel: Point): Point => ({
  x: camera.x + (pixel.x - size.width / 2) / camera.scale,
  y: camera.y + (pixel.y - size.height / 2) / camera.scale,
});

/** The scene's point `fixed` stays where it is on the screen. */
export function zoomedAt(camera: Camera, fixed: Point, factor: number, least: number): Camera {
  const scale = clamp(camera.scale * factor, Math.min(least, camera.scale), 3);
  const share = camera.scale / scale;
  return { x: fixed.x + (camera.x - fixed.x) * share, y: fixed.y + (camera.y - fixed.y) * share, scale };
}
