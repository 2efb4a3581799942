import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { connection, serverEpoch, sleep } from "./api";

export interface Resource<T> {
  /** The last value that loaded. It stays while a newer one loads, and while the server is lost. */
  data: T | undefined;
  error: Error | undefined;
  /** Whether `data` belongs to earlier inputs, or is yet to come. A refresh does not count. */
  loading: boolean;
  reload(): void;
}

interface Loaded<T> {
  inputs: readonly unknown[];
  data?: T;
  error?: Error;
}

const same = (a: readonly unknown[], b: readonly unknown[]) =>
  a.length === b.length && a.every((item, index) => Object.is(item, b[index]));

/**
 * Runs `load` when `inputs` change or the server comes back, and cancels the run before.
 * While `load` is false, nothing runs and the last value stays.
 * `refresh` gives the milliseconds until the next quiet run, or 0 for none; a hidden tab makes none.
 */
export function useResource<T>(
  load: false | ((abort: AbortSignal, previous: T | undefined) => Promise<T>),
  inputs: readonly unknown[],
  refresh?: (data: T) => number,
): Resource<T> {
  const [attempt, setAttempt] = useState(0);
  const [loaded, setLoaded] = useState<Loaded<T>>({ inputs: [] });
  const latest = useRef({ load, refresh });
  latest.current = { load, refresh };
  const allInputs = [...inputs, attempt, serverEpoch.value, !load];

  // Before the paint, or each request that depends on another would wait a frame.
  useLayoutEffect(() => {
    if (!load) return undefined;
    const controller = new AbortController();
    const abort = controller.signal;
    async function run(): Promise<void> {
      let data: T | undefined;
      let delay: number | undefined;
      do {
        if (latest.current.load && (!delay || !document.hidden)) {
          data = await latest.current.load(abort, data);
          if (abort.aborted) return;
          setLoaded({ inputs: allInputs, data });
          delay = latest.current.refresh?.(data);
        }
        if (delay) await sleep(delay, abort);
      } while (delay && !abort.aborted);
    }
    run().catch((error: Error) => {
      if (abort.aborted) return;
      const away = connection.peek() !== "open";
      setLoaded(({ data }) => ({
        inputs: allInputs,
        ...(away && data !== undefined ? { data } : { error }),
      }));
    });
    return () => controller.abort();
  }, allInputs);

  const current = same(loaded.inputs, allInputs);
  return {
    data: loaded.data,
    error: current ? loaded.error : undefined,
    loading: !current && !!load,
    reload: () => setAttempt((count) => count + 1),
  };
}

/** The value, once it has stood still for a moment. */
export function useSettled<T>(value: T, milliseconds: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}
