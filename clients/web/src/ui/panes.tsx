import { type ComponentChild, type ComponentChildren, createContext } from "preact";
import { useContext, useLayoutEffect, useRef } from "preact/hooks";
import { commandFor, useCommands } from "@/core/commands";
import { clamp } from "@/core/format";
import { stored } from "@/core/storage";
import { t } from "@/core/strings";
import { Button } from "./controls";

type Side = "left" | "right" | "top" | "bottom";

const Enclosing = createContext<{ label: string; side: Side; collapse(): void } | undefined>(undefined);

const ARROWS = { left: "left", right: "right", top: "up", bottom: "down" } as const;
const KEY_MOVES: Record<string, number> = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
const LEAST_PERCENT = 10;
const MOST_PERCENT = 80;

/** Hides the side of the nearest Split that it stands in. */
export function CollapseButton() {
  const split = useContext(Enclosing);
  if (!split) return null;
  return (
    <Button kind="quiet" icon={ARROWS[split.side]} title={t.hide(split.label)} onClick={split.collapse} />
  );
}

interface PaneProps {
  label: string;
  /** Shown in place of the label. */
  heading?: ComponentChildren;
  actions?: ComponentChildren;
  collapsible?: boolean;
  children: ComponentChildren;
}

export function Pane({ label, heading, actions, collapsible, children }: PaneProps) {
  return (
    <section class="pane" aria-label={label}>
      <header>
        <h2>{heading ?? label}</h2>
        {actions}
        {collapsible && <CollapseButton />}
      </header>
      {children}
    </section>
  );
}

interface SplitProps {
  /** Its size is remembered under this name. */
  id: string;
  /** Where the pane that can be resized and hidden lies, with its name and its first size. */
  side: Side;
  label: string;
  percent: number;
  /** Keys of the pane's commands. While it is hidden, they show it and then do their work if they can. */
  keys?: string[];
  /** In reading order. If the one at the side is absent, the other has all the room. */
  children: [ComponentChild, ComponentChild];
}

export function Split({ id, side, label, percent, keys = [], children }: SplitProps) {
  const box = useRef<HTMLDivElement>(null);
  const size = stored(`split.${id}`, percent);
  const hidden = stored(`split.${id}.hidden`, false);
  const leads = side === "left" || side === "top";
  const across = side === "left" || side === "right";
  const toggle = () => {
    hidden.value = !hidden.value;
  };
  const pressed = useRef("");
  const shower = (key: string) => ({
    title: t.show(label),
    keys: [key],
    run() {
      pressed.current = key;
      toggle();
    },
  });
  useCommands(t.anywhere, hidden.value && children[leads ? 0 : 1] ? keys.map(shower) : []);
  useLayoutEffect(() => {
    const command = pressed.current && commandFor(pressed.current);
    pressed.current = "";
    if (command && !command.disabled) command.run();
  }, [hidden.value]);
  const resize = (to: number) => {
    size.value = clamp(Math.round(to * 10) / 10, LEAST_PERCENT, MOST_PERCENT);
  };

  function drag(event: PointerEvent & { currentTarget: HTMLElement }) {
    if (!box.current || !event.currentTarget.hasPointerCapture(event.pointerId)) return;
    const { left, top, width, height } = box.current.getBoundingClientRect();
    const share = across ? (event.clientX - left) / width : (event.clientY - top) / height;
    resize(100 * (leads ? share : 1 - share));
  }

  const pane = hidden.value ? (
    <button key="rail" type="button" class="rail" aria-label={t.show(label)} onClick={toggle}>
      {label}
    </button>
  ) : (
    <div key="side" class="side" style={{ "--size": `${size.value}%` }}>
      <Enclosing.Provider value={{ label, side, collapse: toggle }}>
        {children[leads ? 0 : 1]}
      </Enclosing.Provider>
    </div>
  );
  const handle = !hidden.value && (
    <div
      key="handle"
      class="handle"
      role="separator"
      tabIndex={0}
      aria-label={t.resize(label)}
      aria-orientation={across ? "vertical" : "horizontal"}
      aria-valuenow={size.value}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={drag}
      onDblClick={() => resize(percent)}
      onKeyDown={({ key }) => {
        if (key === "Enter") toggle();
        else resize(size.value + (KEY_MOVES[key] ?? 0) * (leads ? 2 : -2));
      }}
    />
  );
  const rest = (
    <div key="rest" class="rest">
      {children[leads ? 1 : 0]}
    </div>
  );
  return (
    <div ref={box} class={`split ${side}`}>
      {!children[leads ? 0 : 1] ? [rest] : leads ? [pane, handle, rest] : [rest, handle, pane]}
    </div>
  );
}
