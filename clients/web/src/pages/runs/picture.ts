import { download } from "@/core/download";
import { cssValue } from "@/core/theme";
import type { Curve } from "@/views/chart/curve";
import { strokeOf } from "@/views/chart/draw";

const LINE = 18;
const MARGIN = 10;

/** Saves a chart's canvas as a PNG, with its title above and a legend below. */
export function downloadChart(plot: HTMLCanvasElement, title: string, curves: readonly Curve[]): void {
  const { clientWidth: width, clientHeight: height } = plot;
  const scale = plot.width / width;
  const sheet = document.createElement("canvas");
  sheet.width = plot.width;
  sheet.height = scale * (height + LINE * (curves.length + 3));
  const context = sheet.getContext("2d");
  if (!context) return;
  context.fillStyle = cssValue("surface");
  context.fillRect(0, 0, sheet.width, sheet.height);
  context.scale(scale, scale);
  context.drawImage(plot, 0, 1.5 * LINE, width, height);
  context.font = `12px ${cssValue("font")}`;
  context.fillStyle = cssValue("text");
  context.fillText(title, MARGIN, LINE);
  context.lineWidth = 2;
  for (const [index, curve] of curves.entries()) {
    const { variable, dash } = strokeOf(curve);
    const y = height + LINE * (index + 2.5);
    context.strokeStyle = cssValue(variable);
    context.setLineDash(dash);
    context.globalAlpha = curve.strength ?? 1;
    context.stroke(new Path2D(`M${MARGIN} ${y - 4}h20`));
    context.globalAlpha = 1;
    context.fillText(curve.label, MARGIN + 28, y);
  }
  sheet.toBlob((blob) => blob && download(blob, `${title}.png`));
}
