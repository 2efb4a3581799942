/** The replies about ranks, in docs/api/jobs.md. */

export interface StackFrame {
  file: string;
  line: number;
  function: string;
  code: string;
  own: boolean;
}

export interface RankGroup {
  ranks: string;
  count: number;
  activity: string;
  culprit: boolean;
  step: number;
  seconds: number;
  host: string | null;
  stack: {
    phase: string | null;
    doing: string | null;
    frames?: StackFrame[];
    begun_at?: StackFrame[];
    workers?: { worker: number; frames: StackFrame[] }[];
    threads?: { name: string; frames: StackFrame[] }[];
  } | null;
}

export interface Stacks {
  groups: RankGroup[];
  group_count: number;
}

export interface TimingRow {
  first: number;
  last: number;
  values: (number | null)[];
}

export interface Timings {
  steps_per_column: number;
  last_step: number;
  rows: TimingRow[];
  phases: Record<string, number>;
}
