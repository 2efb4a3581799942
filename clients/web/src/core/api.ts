/** Requests to the server. Paths are relative ("api/v1/info"), so that any prefix works. */
import { batch, signal } from "@preact/signals";
import { type Params, toQuery } from "./router";
import { t } from "./strings";

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code = "",
    readonly status = 0,
  ) {
    super(message);
  }
}

/** `locked`: the server wants its token. */
export const connection = signal<"open" | "lost" | "locked">("open");

/** Grows each time the server comes back, since it may then hold other data. */
export const serverEpoch = signal(0);

/** What must be up to date before the panes ask a server that has come back. */
export const catchingUp = new Set<() => Promise<void>>();

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;
let retryTimer: number | undefined;

/** Resolves early if the signal aborts. */
export function sleep(milliseconds: number, abort?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      abort?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    abort?.addEventListener("abort", wake);
  });
}

/** The whole reply, or undefined if the server is gone, be it behind a proxy that says so. */
async function exchange(url: string, init: RequestInit): Promise<Reply | undefined> {
  try {
    const response = await fetch(url, init);
    const { status, headers } = response;
    if (status >= 502 && !headers.get("content-type")?.includes("json")) return undefined;
    return { status, headers, bytes: await response.arrayBuffer() };
  } catch {
    init.signal?.throwIfAborted();
    return undefined;
  }
}

/** Tries the server now, and then ever less often until it answers. */
export async function reconnect(delay = FIRST_RETRY_MS): Promise<void> {
  const reply = await exchange("api/v1/info", {});
  clearTimeout(retryTimer);
  if (!reply) {
    connection.value = "lost";
    retryTimer = setTimeout(() => reconnect(Math.min(2 * delay, LAST_RETRY_MS)), delay);
  } else if (reply.status === 401) {
    connection.value = "locked";
  } else if (connection.peek() !== "open") {
    await Promise.all([...catchingUp].map((catchUp) => catchUp()));
    batch(() => {
      connection.value = "open";
      serverEpoch.value++;
    });
  }
}

export interface Reply {
  status: number;
  headers: Headers;
  bytes: ArrayBuffer;
}

export const parseJson = <T>(bytes: ArrayBuffer): T => JSON.parse(new TextDecoder().decode(bytes));

function errorOf({ status, bytes }: Reply): ApiError {
  try {
    const body = parseJson<{ error_code: string; error_msg: string }>(bytes);
    return new ApiError(body.error_msg ?? t.httpStatus(status), body.error_code, status);
  } catch {
    return new ApiError(t.httpStatus(status), "", status);
  }
}

async function request(url: string, init: RequestInit): Promise<Reply> {
  const reply = await exchange(url, init);
  if (!reply) {
    if (connection.peek() === "open") await reconnect();
    throw new ApiError(t.unreachable);
  }
  if (reply.status === 401) connection.value = "locked";
  if (reply.status >= 400) throw errorOf(reply);
  return reply;
}

export const urlOf = (path: string, params: Params = {}): string => path + toQuery(params);

/** The requests of the present render. A later one may follow a change, and needs a reply of its own. */
const shared = new Map<string, { reply: Promise<Reply>; controller: AbortController; askers: number }>();

/** Panes that ask for the same thing at once share a request, which is cancelled when the last has left. */
export function getBytes(path: string, params?: Params, abort?: AbortSignal): Promise<Reply> {
  const url = urlOf(path, params);
  if (!abort || abort.aborted) return request(url, { signal: abort });
  const controller = new AbortController();
  const earlier = shared.get(url);
  const entry = earlier?.askers
    ? earlier
    : { reply: request(url, { signal: controller.signal }), controller, askers: 0 };
  shared.set(url, entry);
  queueMicrotask(() => shared.delete(url));
  entry.askers++;
  return new Promise((resolve, reject) => {
    const leave = () => {
      if (--entry.askers === 0) entry.controller.abort();
      reject(abort.reason);
    };
    abort.addEventListener("abort", leave);
    entry.reply.then(resolve, reject).finally(() => abort.removeEventListener("abort", leave));
  });
}

export async function getJson<T>(path: string, params?: Params, abort?: AbortSignal): Promise<T> {
  return parseJson((await getBytes(path, params, abort)).bytes);
}

async function sendJson<T>(method: string, url: string, body: unknown, abort?: AbortSignal): Promise<T> {
  const headers = { "Content-Type": "application/json" };
  const reply = await request(url, { method, headers, body: JSON.stringify(body), signal: abort });
  return reply.bytes.byteLength ? parseJson(reply.bytes) : (null as T);
}

export const postJson = <T>(url: string, body: unknown, abort?: AbortSignal): Promise<T> =>
  sendJson("POST", url, body, abort);

export const putJson = (url: string, body: unknown): Promise<unknown> => sendJson("PUT", url, body);

export async function deleteAt(url: string): Promise<void> {
  await request(url, { method: "DELETE" });
}

export interface ServerInfo {
  version: string;
  logdir: string;
  has_token: boolean;
  debugger: { host: string; port: number } | null;
}

export const getInfo = (abort?: AbortSignal): Promise<ServerInfo> => getJson("api/v1/info", {}, abort);
