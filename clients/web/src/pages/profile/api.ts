/** The replies of docs/api/profiler.md, and the two ways to ask. */
import { getJson, postJson, urlOf } from "@/core/api";
import { type Resource, useResource } from "@/core/resource";
import type { Params } from "@/core/router";
import { isLive } from "@/pages/runs/store";

const LOOK_AGAIN_MS = 2000;

export interface Times {
  total_ms: number | null;
  input_ms: number | null;
  compute_ms: number | null;
  update_ms: number | null;
  wait_ms: number | null;
  other_ms: number | null;
}

export type Extra = "queues" | "pipeline" | "cpu" | "flops" | "shapes" | "links" | "marey" | "strategy";

export interface Device extends Times {
  id: string;
  steps: number;
  communication_ms: number | null;
  peak_bytes: number | null;
  capacity_bytes: number | null;
  views: string[];
  has: Extra[];
}

export interface Profile {
  kind: "torch" | "mindspore";
  folder: string;
  recording: string | null;
  revision: string;
  recordings: { id: string; modified: number; traces: number | null; empty: boolean }[];
  unread: { file: string; reason: string }[];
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
  /** All that have a profile. */
  runs: readonly string[];
  profile: Profile;
  device: Device;
}

/** A recording, or for "" the run's newest. It is the same object for as long as nothing has changed. */
export function useProfile(run: string, recording: string): Resource<Profile> {
  const live = isLive();
  return useResource<Profile>(
    async (abort, previous) => {
      const profile = await getJson<Profile>("api/v1/profile", { run, recording }, abort);
      return previous && JSON.stringify(previous) === JSON.stringify(profile) ? previous : profile;
    },
    [run, recording, live],
    () => (live ? LOOK_AGAIN_MS : 0),
  );
}

/** One of our own routes, asked about the subject's recording and device. Without a `view` it asks nothing. */
export function useView<T>(
  { run, profile, device }: Subject,
  view: string | false,
  params: Params = {},
  ...inputs: unknown[]
): Resource<T> {
  const url = urlOf(`api/v1/profile/${view}`, {
    run,
    recording: profile.recording,
    device: device.id,
    ...params,
  });
  return useResource(!!view && ((abort) => getJson<T>(url, {}, abort)), [url, profile.revision, ...inputs]);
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
  const url = urlOf(`v1/mindinsight/profile/${route}`, { ...place, recording: profile.recording, ...params });
  return body ? postJson(url, { ...place, ...body }, abort) : getJson(url, {}, abort);
}

export function useRoute<T>(subject: Subject, route: string, params?: Params, body?: object): Resource<T> {
  return useResource(
    (abort) => ask<T>(subject, route, abort, params, body),
    [subject.run, subject.profile.revision, subject.device.id, route, JSON.stringify([params, body])],
  );
}
