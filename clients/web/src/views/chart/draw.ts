import { clamp } from "@/core/format";
import { cssValue, seriesStyle } from "@/core/theme";
import { drawMark, MARK_SIZE } from "@/ui/marks";
import type { Size } from "@/ui/measure";
import { type Curve, faultAt, hasBand, type Look, numberAt } from "./curve";
import {
  type AxisKind,
  linearScale,
  logScale,
  type Range,
  type Scale,
  signedLogScale,
  type Tick,
} from "./scale";

/** Where a plot lies in its canvas. */
export interface Frame {
  x: Scale;
  y: Scale;
  yTicks: Tick[];
  left: number;
  right: number;
  top: number;
  bottom: number;
}

export const strokeOf = ({ style, pattern = style }: Look) => ({
  variable: seriesStyle(style).variable,
  dash: seriesStyle(pattern).dash,
});

const DIGIT_WIDTH = 6.6;
const INSET = 4;

/** With `logFrom`, the least size of a value other than zero, y is logarithmic. */
export function frameOf(size: Size, xRange: Range, yRange: Range, kind: AxisKind, logFrom = 0): Frame {
  const [top, bottom, right] = [4, size.height - 20, size.width - 10];
  const pixels: Range = [bottom - INSET, top + INSET];
  const y =
    logFrom && yRange[0] <= 0
      ? signedLogScale(yRange, pixels, logFrom)
      : (logFrom ? logScale : linearScale)(yRange, pixels);
  const roomy = y.ticks((bottom - top) / 28);
  const yTicks = roomy.length > 1 ? roomy : y.ticks(5);
  const left = 10 + DIGIT_WIDTH * Math.max(3, ...yTicks.map(({ text }) => text.length));
  const x = linearScale(xRange, [left + INSET, right - INSET], kind);
  return { x, y, yTicks, left, right, top, bottom };
}

export function drawAxes(context: CanvasRenderingContext2D, { x, y, yTicks, ...edge }: Frame): void {
  const rule = (left: number, top: number, width: number, height: number) => {
    context.fillStyle = cssValue("line");
    context.fillRect(Math.round(left), Math.round(top), width, height);
    context.fillStyle = cssValue("muted");
  };
  context.font = `11px ${cssValue("font")}`;
  context.textBaseline = "middle";
  context.textAlign = "right";
  for (const { value, text } of yTicks) {
    rule(edge.left, y.toPixel(value), edge.right - edge.left, 1);
    context.fillText(text, edge.left - 6, y.toPixel(value) + 1);
  }
  context.textAlign = "center";
  let taken = -Infinity;
  for (const { value, text } of x.ticks((edge.right - edge.left) / 64)) {
    rule(x.toPixel(value), edge.bottom, 1, 4);
    const half = context.measureText(text).width / 2;
    const middle = clamp(x.toPixel(value), half, edge.right + 9 - half);
    if (middle - half < taken) continue;
    context.fillText(text, middle, edge.bottom + 12);
    taken = middle + half + DIGIT_WIDTH;
  }
  rule(edge.left, edge.bottom, edge.right - edge.left, 1);
}

const middleOf = (curve: Curve, index: number) =>
  (numberAt(curve.x, index) + numberAt(curve.x_last ?? curve.x, index)) / 2;

/** A line to an outlier is cut short, since a canvas cannot dash one of 10¹⁵ pixels. */
const heightOf = ({ y, bottom }: Frame, value: number) => clamp(y.toPixel(value), -4 * bottom, 5 * bottom);

/** The outline is stroked too, so that a spike of one step is as plain as a line. */
function drawBand(context: CanvasRenderingContext2D, frame: Frame, curve: Curve): void {
  const { x } = frame;
  const { min = curve.last, max = curve.last } = curve;
  const finite = [...curve.x.keys()].filter((index) => Number.isFinite(numberAt(min, index)));
  context.beginPath();
  for (const at of finite) context.lineTo(x.toPixel(middleOf(curve, at)), heightOf(frame, numberAt(max, at)));
  for (const at of finite.reverse())
    context.lineTo(x.toPixel(middleOf(curve, at)), heightOf(frame, numberAt(min, at)));
  context.lineWidth = 1;
  context.fill();
  context.stroke();
}

/** A value that is not finite breaks the line. */
function drawLine(context: CanvasRenderingContext2D, frame: Frame, curve: Curve): void {
  const values = curve.smoothed ?? curve.last;
  const shown = (index: number) => Number.isFinite(numberAt(values, index));
  context.beginPath();
  for (const index of curve.x.keys()) {
    if (!shown(index)) continue;
    const [left, top] = [frame.x.toPixel(middleOf(curve, index)), heightOf(frame, numberAt(values, index))];
    if (shown(index - 1)) context.lineTo(left, top);
    else if (shown(index + 1)) context.moveTo(left, top);
    else context.fillRect(left - 2, clamp(top, frame.top, frame.bottom) - 2, 4, 4);
  }
  context.stroke();
}

function drawFaults(context: CanvasRenderingContext2D, frame: Frame, curve: Curve, color?: string): void {
  let taken = -Infinity;
  for (const index of curve.x.keys()) {
    const fault = faultAt(curve, index);
    if (fault === undefined) continue;
    const left = frame.x.toPixel(Number(curve.fault_x?.[index] ?? middleOf(curve, index)));
    if (left < taken + MARK_SIZE + 3) continue;
    drawMark(context, fault, left, frame.bottom, color);
    taken = left;
  }
}

/** With `highlight`, the other curves fade. A mark has its curve's colour, unless every curve has one. */
export function drawCurves(
  context: CanvasRenderingContext2D,
  frame: Frame,
  curves: readonly Curve[],
  highlight?: string,
) {
  const isForward = ({ label, owners = [label] }: Curve) => !!highlight && owners.includes(highlight);
  const anyHighlight = curves.some(isForward);
  const allFail = curves.every((curve) => curve.x.some((_, index) => faultAt(curve, index) !== undefined));
  context.save();
  context.beginPath();
  context.rect(frame.left, 0, frame.right - frame.left + 1, frame.bottom + MARK_SIZE);
  context.clip();
  context.lineJoin = "bevel";
  for (const curve of curves.toSorted((a, b) => (a.strength ?? 1) - (b.strength ?? 1))) {
    const { variable, dash } = strokeOf(curve);
    const color = cssValue(variable);
    const attention = anyHighlight && !isForward(curve) ? 0.2 : 1;
    const strength = attention * (curve.strength ?? 1);
    context.fillStyle = context.strokeStyle = color;
    context.globalAlpha = 0.35 * strength;
    if (curve.smoothed || hasBand(curve)) drawBand(context, frame, curve);
    context.globalAlpha = strength;
    // A dense, jagged line is clearer when thin, and one of a single pixel is drawn ten times faster.
    context.lineWidth = !curve.smoothed && 3 * curve.x.length > frame.right - frame.left ? 1 : 1.5;
    context.setLineDash(dash);
    drawLine(context, frame, curve);
    context.setLineDash([]);
    context.globalAlpha = attention;
    drawFaults(context, frame, curve, allFail ? undefined : color);
  }
  context.restore();
}
