import { cssValue } from "@/core/theme";

export const MARK_SIZE = 8;

/** The sign of a value that is not finite, on a canvas: × for NaN, ▲ and ▼ for the infinities. */
export function drawMark(
  context: CanvasRenderingContext2D,
  value: number,
  x: number,
  y: number,
  color?: string,
) {
  const half = MARK_SIZE / 2;
  context.beginPath();
  if (Number.isNaN(value)) {
    for (const side of [-half, half]) {
      context.moveTo(x - side, y - half);
      context.lineTo(x + side, y + half);
    }
    context.lineWidth = 2;
    context.strokeStyle = color ?? cssValue("nan");
    context.stroke();
  } else {
    const tip = value > 0 ? -half : half;
    context.moveTo(x, y + tip);
    context.lineTo(x - half, y - tip);
    context.lineTo(x + half, y - tip);
    context.fillStyle = color ?? cssValue("inf");
    context.fill();
  }
}
