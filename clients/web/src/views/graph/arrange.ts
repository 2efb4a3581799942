/** The page's side of the layout worker. */
import { t } from "@/core/strings";
import type { Layout, LayoutRequest } from "./layout";

const KEPT_LAYOUTS = 200;
const layouts = new Map<string, Layout>();
let idle: Worker | undefined;

/** The worker's script loads while the first scope does. */
export function startWorker(): void {
  idle ??= new Worker(LAYOUT_WORKER);
  idle.onerror = () => {
    idle = undefined;
  };
}

function ask(request: LayoutRequest, abort: AbortSignal): Promise<Layout> {
  const worker = idle ?? new Worker(LAYOUT_WORKER);
  idle = undefined;
  return new Promise((resolve, reject) => {
    const fail = () => {
      worker.terminate();
      reject(new Error(t.pageFailed));
    };
    abort.addEventListener("abort", fail);
    worker.onerror = fail;
    worker.onmessage = ({ data }: MessageEvent<Layout>) => {
      abort.removeEventListener("abort", fail);
      idle?.terminate();
      idle = worker;
      resolve(data);
    };
    worker.postMessage(request);
  });
}

/** Scopes of the same form, such as a model's blocks, share one layout. */
export async function arrange(request: LayoutRequest, abort: AbortSignal): Promise<Layout> {
  abort.throwIfAborted();
  const key = `${request.sizes};${request.edges}`;
  const layout = layouts.get(key) ?? (await ask(request, abort));
  layouts.delete(key);
  layouts.set(key, layout);
  for (const oldest of layouts.keys()) if (layouts.size > KEPT_LAYOUTS) layouts.delete(oldest);
  return layout;
}
