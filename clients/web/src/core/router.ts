/** The address after `#` holds the view: `#/PAGE/MORE/PATH?name=value`. */
import { signal } from "@preact/signals";

/** A list repeats its name. Null, false and "" leave it out, and true is `1`. */
export type Params = Record<
  string,
  string | number | boolean | readonly (string | number)[] | null | undefined
>;

export interface Route {
  /** Decoded segments; the first names the page. */
  path: string[];
  query: URLSearchParams;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function parse(hash: string): Route {
  const [, path = "", query = ""] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { path: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(query) };
}

export function toQuery(params: Params, base?: URLSearchParams): string {
  const query = new URLSearchParams(base);
  for (const [name, value] of Object.entries(params)) {
    query.delete(name);
    for (const item of [value].flat()) {
      if (item != null && item !== false && item !== "") query.append(name, item === true ? "1" : `${item}`);
    }
  }
  const text = `${query}`.replace(/%2F|%3A|%2C/g, decodeURIComponent);
  return text && `?${text}`;
}

export const route = signal(parse(location.hash));

export function href(path: readonly string[], params: Params = {}, base?: URLSearchParams): string {
  return `#/${path.map(encodeURIComponent).join("/")}${toQuery(params, base)}`;
}

/** Browsers limit how often history may be rewritten, and a drag would pass the limit. */
const REPLACE_PAUSE_MS = 150;
let unwritten: string | undefined;
let pause: number | undefined;

function writeReplacement(): void {
  clearTimeout(pause);
  pause = undefined;
  if (unwritten === undefined) return;
  history.replaceState(null, "", unwritten);
  unwritten = undefined;
  pause = setTimeout(writeReplacement, REPLACE_PAUSE_MS);
}

addEventListener("hashchange", () => {
  unwritten = undefined;
  route.value = parse(location.hash);
});

export const currentHref = (): string => href(route.value.path, {}, route.value.query);

/** Selecting something pushes a history entry; zooming and typing replace it. */
export type HistoryMode = "push" | "replace";

export function navigate(hash: string, mode: HistoryMode = "push"): void {
  const { path, query } = route.peek();
  if (hash === href(path, {}, query)) return;
  if (mode === "push") {
    writeReplacement();
    history.pushState(null, "", hash);
  } else {
    unwritten = hash;
    if (pause === undefined) writeReplacement();
  }
  route.value = parse(hash);
}

/** Changes some parameters of the address and keeps the rest. */
export function setParams(changes: Params, mode: HistoryMode = "push"): void {
  const { path, query } = route.peek();
  navigate(href(path, changes, query), mode);
}

/** A component that reads a parameter renders again when the address changes. */
export const param = (name: string): string => route.value.query.get(name) ?? "";

export const listParam = (name: string): string[] => route.value.query.getAll(name);

export function numberParam(name: string, fallback: number): number {
  const value = Number.parseFloat(param(name));
  return Number.isFinite(value) ? value : fallback;
}
