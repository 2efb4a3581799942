import type { ComponentType } from "preact";
import { t } from "@/core/strings";

export interface Page {
  /** The first segment of its address. */
  path: string;
  title: string;
  /** For a page with no link of its own in the bar: the page whose link is marked. */
  under?: string;
  load(): Promise<{ default: ComponentType }>;
}

/** In the order of the bar. The first is home. */
export const PAGES: Page[] = [
  { path: "runs", title: t.runs, load: () => import("@/pages/runs/page") },
  { path: "run", title: t.run, under: "runs", load: () => import("@/pages/run/page") },
  { path: "jobs", title: t.jobs, load: () => import("@/pages/jobs/page") },
  { path: "debug", title: t.debugger, load: () => import("@/pages/debugger/page") },
  { path: "profile", title: t.profile, load: () => import("@/pages/profile/page") },
  { path: "lineage", title: t.lineage, load: () => import("@/pages/lineage/page") },
  { path: "explanations", title: t.explanations, load: () => import("@/pages/explanations/page") },
];
