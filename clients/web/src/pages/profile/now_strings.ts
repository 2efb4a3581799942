/** Apart from strings.ts, since the Jobs page loads these too. */
export const t = {
  title: "Profile now",
  noJob: "No watched job is running. Start one with `stepscope run`.",
  explanation:
    "The job records its next steps with torch.profiler, and trains on. Its results do not change.",
  job: "Job",
  steps: "Steps",
  ranks: "Ranks",
  ranksHint: "the first eight, or as in 0, 3",
  stacks: "Record source lines too, which slows these steps more",
  record: "Record",
  states: {
    waiting: "Waiting for the job's next step…",
    recording: "Recording…",
    done: "The profile is ready.",
    failed: "Nothing was recorded.",
  },
  paused: "The job is paused. It will record when it goes on.",
  note: (rank: number, text: string) => `On rank ${rank}, ${text}.`,
  open: "Open the profile",
  close: "Close",
};
