/** What the canvases that zoom and pan have in common. */
import type { RefObject } from "preact";
import { useRef } from "preact/hooks";
import { useViewKeys, type Viewer } from "@/core/commands";
import { clamp } from "@/core/format";
import { t } from "@/core/strings";
import { Button } from "./controls";

export interface Point {
  x: number;
  y: number;
}

/** Where the pointer is, from the top left of the element that listens. */
export function pointOf(event: MouseEvent): Point {
  const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** How much a turn of the wheel, or a pinch, zooms in. */
export const wheelFactor = ({ deltaY, deltaMode }: WheelEvent): number =>
  Math.exp(-clamp(deltaMode ? 40 * deltaY : deltaY, -200, 200) / 400);

interface Gestures {
  hover?(at: Point | undefined): void;
  click?(at: Point): void;
  /** `last` is where the previous call was, and `start` where the button went down. */
  drag?(at: Point, last: Point, start: Point): void;
  drop?(at: Point, start: Point): void;
}

const CLICK_SLACK = 4;

/** Pointer handlers that tell a click from a drag. */
export function useGestures({ hover, click, drag, drop }: Gestures) {
  const press = useRef<{ start: Point; last?: Point } | undefined>(undefined);
  return {
    onPointerDown(event: PointerEvent & { currentTarget: Element }) {
      if (event.button) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      press.current = { start: pointOf(event) };
    },
    onPointerMove(event: PointerEvent) {
      const at = pointOf(event);
      const held = press.current;
      if (!held) hover?.(at);
      else if (held.last || Math.hypot(at.x - held.start.x, at.y - held.start.y) > CLICK_SLACK) {
        drag?.(at, held.last ?? held.start, held.start);
        held.last = at;
      }
    },
    onPointerUp(event: PointerEvent) {
      const held = press.current;
      press.current = undefined;
      if (held?.last) drop?.(pointOf(event), held.start);
      else if (held) click?.(held.start);
    },
    onPointerCancel() {
      press.current = undefined;
    },
    onPointerLeave: () => hover?.(undefined),
  };
}

/** The buttons and the keys that zoom. */
export function ViewControls({ area, viewer }: { area: RefObject<HTMLElement | null>; viewer: Viewer }) {
  useViewKeys(area, viewer);
  return (
    <span class="view-controls">
      <Button kind="quiet" icon="plus" title={t.zoomIn} keys={["w"]} onClick={() => viewer.zoom(1.4)} />
      <Button kind="quiet" icon="minus" title={t.zoomOut} keys={["s"]} onClick={() => viewer.zoom(1 / 1.4)} />
      <Button kind="quiet" icon="fit" title={t.fit} keys={["f"]} onClick={() => viewer.fit()} />
    </span>
  );
}
