import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Size, useCanvas } from "@/ui/measure";
import { type Point, pointOf, useGestures, ViewControls, wheelFactor } from "@/ui/viewer";
import { fitting, following, toScene, zoomedAt } from "./camera";
import { type Camera, drawScene, type Emphasis, viewOf } from "./draw";
import type { Item } from "./fold";
import { boxAt, type Contents, type Found, findBox, HEADER, type Rect } from "./scene";
import type { Links } from "./source";
import { t } from "./strings";

const boundsOf = ({ width, height }: Contents): Rect => ({ x: 0, y: 0, width, height });

function Minimap(props: { scene: Contents; view: Rect; emphasis: Emphasis; onMove(to: Point): void }) {
  const { scene, view, emphasis } = props;
  const cameraFor = (size: Size) => {
    const camera = fitting(boundsOf(scene), { width: size.width + 20, height: size.height + 20 });
    return { ...camera, scale: Math.min(camera.scale, 0.15) };
  };
  const [canvas, size] = useCanvas(
    (context, own) =>
      drawScene(context, own, scene, cameraFor(own), { ...emphasis, inputs: [], outputs: [] }),
    [scene, emphasis],
  );
  const camera = cameraFor(size);
  const whole = viewOf(camera, size);
  const move = (at: Point) => props.onMove(toScene(camera, size, at));
  const pixels = (length: number) => `${length * camera.scale}px`;
  return (
    <div class="graph-minimap" aria-hidden="true" {...useGestures({ click: move, drag: move })}>
      <canvas ref={canvas} class="canvas" />
      <div
        style={{
          left: pixels(view.x - whole.x),
          top: pixels(view.y - whole.y),
          width: pixels(view.width),
          height: pixels(view.height),
        }}
      />
    </div>
  );
}

interface PictureProps {
  area: RefObject<HTMLElement | null>;
  scene: Contents;
  selected: string;
  links: Links | undefined;
  flagged: readonly string[] | undefined;
  onSelect(path: string): void;
  onToggle(item: Item): void;
}

const MOST_LINKS = 40;
const ARROWS: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

export function Picture({ area, scene, selected, links, flagged, onSelect, onToggle }: PictureProps) {
  const [camera, setCamera] = useState<Camera>();
  const [hover, setHover] = useState<Item>();
  /** The box that was last clicked, which a new layout must not move on the screen. */
  const anchor = useRef<Found | undefined>(undefined);

  const emphasis = useMemo((): Emphasis => {
    const find = (paths: readonly string[] = []) =>
      paths.slice(0, MOST_LINKS).flatMap((path) => findBox(scene, path) ?? []);
    const linked = links?.node.path === selected && links.node.kind !== "scope" ? links : undefined;
    return {
      selected: selected ? findBox(scene, selected) : undefined,
      inputs: find(linked?.inputs.map(({ path }) => path)),
      outputs: find(linked?.outputs.map(({ path }) => path)),
      flagged: new Set(find(flagged).map(({ box }) => box)),
    };
  }, [scene, selected, links, flagged?.join("\n")]);
  const [canvas, size] = useCanvas(
    (context, own) => camera && drawScene(context, own, scene, camera, emphasis),
    [camera, emphasis],
  );

  const target = emphasis.selected;
  const focus = useRef({ selected, moved: false });
  if (focus.current.selected !== selected) {
    if (anchor.current?.box.item.path !== selected) anchor.current = undefined;
    focus.current = { selected, moved: !!anchor.current };
  }
  // Until the user takes the camera, it follows the selection through new layouts and sizes.
  useLayoutEffect(() => {
    if (!size.width || !size.height) return;
    const old = anchor.current;
    const now = old && findBox(scene, old.box.item.folded?.[0] ?? old.box.item.path);
    anchor.current = now;
    setCamera((current) => {
      if (current && old && now)
        return {
          ...current,
          x: current.x + now.x + now.width / 2 - old.x - old.width / 2,
          y: current.y + now.y - old.y,
        };
      if (current && focus.current.moved) return current;
      return following(current, boundsOf(scene), target, size);
    });
  }, [scene, selected, size]);

  function steer(change: (current: Camera) => Camera) {
    focus.current.moved = true;
    setHover(undefined);
    setCamera((current) => current && change(current));
  }
  const least = fitting(boundsOf(scene), size).scale / 2;
  const shift = (right: number, down: number) =>
    steer(({ x, y, scale }) => ({ x: x + right / scale, y: y + down / scale, scale }));
  const viewer = {
    zoom: (factor: number) => steer((current) => zoomedAt(current, current, factor, least)),
    pan: (share: number) => shift(share * size.width, 0),
    fit: () => steer(() => fitting(boundsOf(scene), size)),
  };
  const under = (at: Point) => camera && boxAt(scene, toScene(camera, size, at));
  const gestures = useGestures({
    hover(at) {
      const found = at && under(at);
      const inBody = at && camera && found?.box.contents && toScene(camera, size, at).y > found.y + HEADER;
      setHover(inBody ? undefined : found?.box.item);
    },
    click(at) {
      const found = under(at);
      if (!found || found.box.item.folded) return;
      anchor.current = found;
      onSelect(found.box.item.path);
    },
    drag: (at, last) => shift(last.x - at.x, last.y - at.y),
  });

  function onKeyDown(event: KeyboardEvent) {
    const arrow = ARROWS[event.key];
    if (arrow) shift(80 * arrow.x, 80 * arrow.y);
    else if (event.key === "Enter" && target) toggle(target);
    else return;
    event.preventDefault();
  }
  function toggle(found: Found | undefined) {
    if (found?.box.item.kind !== "scope") return;
    anchor.current = found;
    onToggle(found.box.item);
  }

  const view = camera && viewOf(camera, size);
  const seesAll =
    !view ||
    (view.x <= 0 &&
      view.y <= 0 &&
      view.x + view.width >= scene.width &&
      view.y + view.height >= scene.height);
  return (
    <div class="graph-picture">
      <canvas
        ref={canvas}
        class="canvas"
        role="img"
        tabIndex={0}
        aria-label={t.picture}
        style={{ cursor: hover ? "pointer" : "grab" }}
        {...gestures}
        onKeyDown={onKeyDown}
        onDblClick={(event) => toggle(under(pointOf(event)))}
        onWheel={(event) => {
          event.preventDefault();
          const [at, factor] = [pointOf(event), wheelFactor(event)];
          steer((current) => zoomedAt(current, toScene(current, size, at), factor, least));
        }}
      />
      <ViewControls area={area} viewer={viewer} />
      {!seesAll && (
        <Minimap
          scene={scene}
          view={view}
          emphasis={emphasis}
          onMove={(to) => steer(({ scale }) => ({ ...to, scale }))}
        />
      )}
      {hover && (
        <div class="tooltip graph-tooltip">
          {hover.path}
          <span class="muted">
            {[hover.kind === "scope" ? t.toggleHint : hover.type, hover.hits ? t.hits(hover.hits) : ""]
              .filter(Boolean)
              .map((part) => ` · ${part}`)}
          </span>
        </div>
      )}
    </div>
  );
}
