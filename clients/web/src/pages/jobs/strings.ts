import { formatCount } from "@/core/format";

const counted = (count: number, noun: string) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

export const t = {
  jobs: "Jobs",
  filter: "Filter jobs",
  noJobs: "No job has been watched yet",
  howTo: "Put this before your training command, and the job appears here:",
  example: "stepscope run -- python train.py",
  showing: (shown: number, total: number) => `The newest ${formatCount(shown)} of ${formatCount(total)}`,
  showAll: "Show all",

  name: "Job",
  state: "State",
  began: "Began",
  duration: "Duration",
  step: "Step",
  loss: "Last loss",
  findings: "Findings",
  id: "Id",
  states: {
    running: "running",
    paused: "paused",
    finished: "finished",
    failed: "failed",
    stopped: "stopped by a person",
    stopped_at_finding: "stopped at a finding",
    lost: "lost",
  },
  withStatus: (status: number) => `failed with status ${status}`,
  withSignal: (signal: number) => `failed with signal ${signal}`,
  lostHint: "It went silent without saying how it ended, as after SIGKILL or a power cut.",
  count: counted,
  damaged: "damaged",

  job: "The job",
  allJobs: "All jobs",
  debug: "Open in the debugger",
  openStep: (step: number) => `Open saved step ${formatCount(step)}`,
  stepElsewhere: (step: number, host: string, id: string) =>
    `Step ${formatCount(step)} is saved on ${host}. There, run: stepscope debug ${id} --server private`,
  stepEvicted: (step: number) => `Step ${formatCount(step)} was saved, but has made room for newer jobs.`,
  stop: "Stop",
  profile: "Open its profile",
  forget: "Forget",
  forgetTitle: (name: string) => `Forget ${name}?`,
  forgetWarning:
    "Its findings, curves and saved step are deleted, and so are the saved watchpoints of its name.",
  forgetJob: "Forget the job",
  lostFile: (file: string, reason: string) => `Some of its file ${file} is lost: ${reason}.`,
  notWatched: (reason: string) => `Not all of it was watched: ${reason}.`,
  foundNothing: (steps: number) => `Nothing was found in ${counted(steps, "step")}.`,
  where: (step: number, ranks: readonly number[], attempt: number | undefined, count: number) =>
    [
      `step ${formatCount(step)}`,
      ranks.length > 1 ? counted(ranks.length, "rank") : ranks[0] ? `rank ${ranks[0]}` : "",
      attempt ? `attempt ${attempt}` : "",
      count > 1 ? `${formatCount(count)} times` : "",
    ]
      .filter(Boolean)
      .join(", "),
  setup: "Set-up",
  command: "Command",
  folder: "Folder",
  commit: "Commit",
  hosts: "Hosts",
  versions: "Versions",
  optimizer: "Optimizer",

  curves: "Curves",
  attempt: "Attempt",
  attemptNamed: (number: number, steps: number) => `${number} (${counted(steps, "step")})`,
  norms: "Each parameter's gradient norm",
  noCurves: "It has no curves",
  noCurvesHint: "It made no training step, or its curves have made room for newer jobs.",

  whatChanged: "What changed?",
  since: "Since",
  chooseJob: "Choose a job",
  setting: "Setting",
  before: "Then",
  now: "Now",
  none: "none",
  alike: "They were set up alike. Edits that were not committed are not compared.",
  parted: (step: number, before: string, now: string) =>
    `Their losses part at step ${formatCount(step)}: ${before} became ${now}.`,
  sameUpTo: (step: number) =>
    `Their losses are the same up to step ${formatCount(step)}, which is the last that both have.`,
  noCommonStep: "They have no step's loss in common.",
  compareRuns: "Compare them on the Runs page",
};
