import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { theme } from "@/core/theme";

export interface Size {
  width: number;
  height: number;
}

/** The element's inner size, which is 0 by 0 at the first render. */
export function useSize(element: RefObject<HTMLElement | null>): Size {
  const [size, setSize] = useState<Size>({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return undefined;
    const measure = () => {
      const { clientWidth: width, clientHeight: height } = target;
      setSize((old) => (old.width === width && old.height === height ? old : { width, height }));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/**
 * For a `<canvas class="canvas">`, which fills its positioned parent. `draw` gets a cleared context in CSS
 * pixels whenever the inputs, the size or the theme change.
 */
export function useCanvas(
  draw: (context: CanvasRenderingContext2D, size: Size) => void,
  inputs: readonly unknown[],
): [RefObject<HTMLCanvasElement | null>, Size] {
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(canvas);
  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context || !size.width || !size.height) return;
    const width = Math.round(size.width * devicePixelRatio);
    const height = Math.round(size.height * devicePixelRatio);
    if (context.canvas.width === width && context.canvas.height === height) context.reset();
    else Object.assign(context.canvas, { width, height });
    context.scale(width / size.width, height / size.height);
    draw(context, size);
  }, [...inputs, size, theme.value]);
  return [canvas, size];
}

const SPARE_ROWS = 6;

/** Which rows of a scrolling element are in sight, from `first` up to but not `end`. */
export function useVisibleRows(scroller: RefObject<HTMLElement | null>, count: number, rowHeight: number) {
  const { height } = useSize(scroller);
  const [top, setTop] = useState(0);
  const inSight = Math.ceil(height / rowHeight);
  return {
    first: Math.max(0, Math.min(top, count - inSight) - SPARE_ROWS),
    end: Math.min(count, top + inSight + SPARE_ROWS),
    inSight,
    onScroll: () => setTop(Math.floor((scroller.current?.scrollTop ?? 0) / rowHeight)),
  };
}

/** Whether the element is on the screen or nearly so, for what should load and draw only then. */
export function useInSight(element: RefObject<HTMLElement | null>): boolean {
  const [inSight, setInSight] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((changes) => setInSight(!!changes.at(-1)?.isIntersecting));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return inSight;
}
