import { formatCount, formatDuration } from "@/core/format";

const ACTIVITIES: Record<string, string> = {
  absent: "not heard from yet",
  moving: "running",
  idle: "blocked",
  loading: "waiting for a batch",
  silent: "not answering",
  lost: "disconnected",
};

export const t = {
  ranks: "Ranks",
  ranksHint: "Show each rank's time and stack",
  time: "Where the time goes",
  measure: "Colour by",
  measures: {
    work: "Own work",
    step: "Whole step",
    data: "Waiting for data",
    forward: "Forward",
    backward: "Backward",
    update: "Update",
    other: "Other",
    wait: "Waiting for ranks",
    device: "Waiting for the device",
    memory: "Host memory",
    device_memory: "Device memory",
  } as Record<string, string>,
  phases: "The mean step",
  noTimes: "No step has been timed yet",
  allRanks: "All ranks",
  rowNamed: (first: number, last: number) => (first === last ? `Rank ${first}` : `Ranks ${first}-${last}`),
  rowHint: (isOne: boolean): string => (isOne ? "Inspect this rank" : "Show only these ranks"),
  heatMap: "Ranks by steps",
  steps: (first: number, last: number) =>
    first === last ? `step ${formatCount(first)}` : `steps ${formatCount(first)} to ${formatCount(last)}`,
  largest: "Largest",
  stacks: "Stacks",
  askAgain: "Ask again",
  libraries: "Libraries' lines",
  ended: "The job has ended, so it has no stacks",
  group: (ranks: string, count: number) => `${count === 1 ? "Rank" : "Ranks"} ${ranks}`,
  activity: (activity: string, doing: string | null | undefined, seconds: number) =>
    [
      ACTIVITIES[activity] ?? activity,
      doing && `in ${doing}`,
      seconds >= 1 && `for ${formatDuration(seconds, 2)}`,
    ]
      .filter(Boolean)
      .join(" "),
  after: (step: number, host: string | null) =>
    `after step ${formatCount(step)}${host ? `, on ${host}` : ""}`,
  begunAt: "The collective was begun at",
  worker: (number: number, answers: boolean) => `Worker ${number}${answers ? "" : " does not answer"}`,
  thread: (name: string) => `Thread ${name}`,
  moreGroups: (count: number) => `And ${formatCount(count)} more groups.`,
  stuck: "The job is stuck, so it cannot pause. Stop ends it.",
  awaited: (count: number) =>
    `${formatCount(count)} ${count === 1 ? "rank has" : "ranks have"} not come to the pause.`,
  timeoutRuns: "A rank that waits in a collective has its timeout running.",
  showStacks: "Show where they are",
};
