/** `#/jobs?filter=&all=` and `#/jobs/ID?attempt=&norms=&since=`, with the charts' parameters of the Runs page. */
import "@/pages/debugger/debugger.css";
import "@/pages/runs/runs.css";
import "./jobs.css";
import { route } from "@/core/router";
import { JobPage } from "./job";
import { Jobs } from "./list";

export default function JobsPage() {
  const [, id] = route.value.path;
  return id ? <JobPage key={id} id={id} /> : <Jobs />;
}
