/** Commands are what the keys, the palette and the help list all draw on. */
import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { remark } from "./announce";
import { stored } from "./storage";
import { t } from "./strings";

export interface Command {
  title: string;
  /** Such as "c", "Shift+N", "F8", "Ctrl+K", "[" or "Escape". */
  keys?: string[];
  /** Why it cannot run now. */
  disabled?: string | false;
  /** Where several commands share a key, the one whose area has the pointer or the focus gets it. */
  area?: RefObject<HTMLElement | null>;
  run(): void;
}

export const letterKeys = stored("letterKeys", true);

interface Group {
  name: string;
  commands: Command[];
}

const groups = new Set<RefObject<Group>>();

/** Offers the commands, under a heading, for as long as the component is shown. */
export function useCommands(name: string, commands: Command[]): void {
  const group = useRef({ name, commands });
  group.current = { name, commands };
  useLayoutEffect(() => {
    groups.add(group);
    return () => groups.delete(group);
  }, []);
}

const allCommands = () =>
  [...groups].flatMap(({ current }) =>
    current.commands.map((command) => ({ ...command, group: current.name })),
  );

/** Each title once, although several charts may offer it. */
export function listCommands(): (Command & { group: string })[] {
  const seen = new Set<string>();
  return allCommands().filter(({ title }) => !seen.has(title) && seen.add(title));
}

function keyOf(event: KeyboardEvent): string {
  const { key } = event;
  if (event.getModifierState("AltGraph")) return key; // how many layouts type [ and ]
  const isLetter = /^[a-z]$/i.test(key);
  const prefix =
    (event.ctrlKey || event.metaKey ? "Ctrl+" : "") +
    (event.altKey ? "Alt+" : "") +
    (event.shiftKey && (isLetter || key.length > 1) ? "Shift+" : "");
  if (!isLetter) return prefix + key;
  return prefix ? prefix + key.toUpperCase() : key.toLowerCase();
}

/** Runs the command, or says why it cannot run. */
export function perform({ disabled, run }: Command): void {
  if (disabled) remark(disabled);
  else run();
}

export function commandFor(key: string): Command | undefined {
  const bound = allCommands().filter(({ keys }) => keys?.includes(key));
  return (
    bound.find(({ area }) => area?.current?.matches(":hover")) ??
    bound.find(({ area }) => area?.current?.matches(":focus-within")) ??
    bound.find(({ disabled }) => !disabled) ??
    bound[0]
  );
}

const TEXT_FIELDS = "textarea, input:not([type=checkbox], [type=radio], [type=range])";

function onKey(event: KeyboardEvent): void {
  if (event.defaultPrevented || event.isComposing || !event.key) return;
  if (document.querySelector("dialog[open]")) return;
  const key = keyOf(event);
  const field = event.target instanceof HTMLElement && event.target.matches(TEXT_FIELDS) && event.target;
  if (key === "Escape" && document.querySelector(":popover-open")) return;
  if (key === "Escape" && field) {
    field.blur();
    return;
  }
  if (/^(Shift\+)?.$/.test(key) && (field || !letterKeys.value)) return;
  const command = commandFor(key);
  if (!command) return;
  event.preventDefault();
  perform(command);
}

export const listenForKeys = (): void => addEventListener("keydown", onKey);

export interface Viewer {
  /** Above 1 zooms in. */
  zoom(factor: number): void;
  /** By a share of the visible width; positive looks further right. */
  pan(share: number): void;
  fit(): void;
}

/** WASD and f, for a graph, chart or timeline. */
export function useViewKeys(area: RefObject<HTMLElement | null>, viewer: Viewer): void {
  useCommands(t.view, [
    { title: t.zoomIn, keys: ["w"], area, run: () => viewer.zoom(1.4) },
    { title: t.zoomOut, keys: ["s"], area, run: () => viewer.zoom(1 / 1.4) },
    { title: t.panLeft, keys: ["a"], area, run: () => viewer.pan(-0.15) },
    { title: t.panRight, keys: ["d"], area, run: () => viewer.pan(0.15) },
    { title: t.fit, keys: ["f"], area, run: () => viewer.fit() },
  ]);
}
