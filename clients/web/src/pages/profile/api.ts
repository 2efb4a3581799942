/** The replies of docs/api/profiler.md, and the two ways to ask. */
import { getJson, postJson, urlOf } from "@/core/api";
import { type Resource, useResource } from "@/core/resource";
import type { Params } from "@/core/router";

export interface Times {
  total_ms: number | null;
  input_ms: number | null;
  compute_ms: number | null;
  update_ms: number | null;
}

export type Extra = "queues" | "pipeline" | "cpu" | "flops" | "shapes" | "links" | "marey" | "strategy";

export interface Device extends Times {
  id: string;
  steps: number;
  communication_ms: number | null;
  peak_bytes: number | null;
  capacity_bytes: number | null;
  has: Extra[];
}

export interface Profile {
  kind: "torch" | "mindspore";
  folder: string;
  devices: Device[];
  slowest: string | null;
}

export interface Step extends Times {
  step: number;
  start_us: number | null;
}

export type Cell = string | number | object | null;

/** What every tab is given. */
export interface Subject {
  run: string;
  profile: Profile;
  device: Device;
}

/** One of our own routes, asked about the subject's device. */
export function useView<T>({ run, device }: Subject, view: string, params: Params = {}): Resource<T> {
  const url = urlOf(`api/v1/profile/${view}`, { run, device: device.id, ...params });
  return useResource((abort) => getJson<T>(url, {}, abort), [url]);
}

/** One of MindInsight's, each of which has its own way to name the folder. With a body it is a POST. */
export function ask<T>(
  { run, profile, device }: Subject,
  route: string,
  abort: AbortSignal,
  params: Params = {},
  body?: object,
): Promise<T> {
  const place = { train_id: run, dir: run, profile: profile.folder, device_id: device.id };
  const url = urlOf(`v1/mindinsight/profile/${route}`, { ...place, ...params });
  return body ? postJson(url, { ...place, ...body }, abort) : getJson(url, {}, abort);
}

export function useRoute<T>(subject: Subject, route: string, params?: Params, body?: object): Resource<T> {
  return useResource(
    (abort) => ask<T>(subject, route, abort, params, body),
    [subject.run, subject.device.id, route, JSON.stringify([params, body])],
  );
}
