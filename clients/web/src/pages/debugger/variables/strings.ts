import { formatCount } from "@/core/format";

export const t = {
  variables: "Variables",
  variablesHint: "Show your Python frames and their variables",
  filter: "Filter by name",
  place: (file: string, line: number, name: string) => `${file}:${line} in ${name}`,
  replayed: "replayed",
  replayedHint: "This call has returned. These are its variables in a replay, at the operator at fault.",
  leftOut: (count: number) => `${formatCount(count)} earlier variables are left out.`,
  noFrames: "None of your own code is running here",
  noMatch: "No variable has such a name",
  unavailable: "No variables here",
};
