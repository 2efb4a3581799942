import { type Signal, signal } from "@preact/signals";

const opened = new Map<string, Signal<unknown>>();

function load<T>(key: string, initial: T): T {
  try {
    const value: unknown = JSON.parse(localStorage.getItem(key) ?? "");
    return typeof value === typeof initial ? (value as T) : initial;
  } catch {
    return initial;
  }
}

/** A preference that outlives the tab. Every call with one name gives the same signal. */
export function stored<T>(name: string, initial: T): Signal<T> {
  const key = `stepscope.${name}`;
  if (!opened.has(key)) {
    const created = signal(load(key, initial));
    created.subscribe((value) => {
      try {
        if (value === initial) localStorage.removeItem(key);
        else localStorage.setItem(key, JSON.stringify(value));
      } catch {
        // Storage is off or full: the preference lasts as long as the tab.
      }
    });
    opened.set(key, created);
  }
  return opened.get(key) as Signal<T>;
}
