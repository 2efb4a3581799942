/** A session's tensor: whether it has a value, and how the viewer gets at it. */
import { ApiError, getBytes } from "@/core/api";
import type { Params } from "@/core/router";
import { formatSlice } from "@/views/tensor/plane";
import type { TensorSource } from "@/views/tensor/source";
import { sessionPath, type TensorSummary } from "./api";
import { type Debugged, describeNode, type Start } from "./context";
import { t } from "./strings";

/** As in the address. */
export type View = keyof typeof t.viewNames;

const API_VIEWS = { "": "now", prev: "previous", diff: "difference" };

/** A larger tensor is fetched from a live job only when the user says so. */
const MOST_UNASKED = 16_000_000;
const FLOAT32_RANGE = [1e-30, 1e38] as const;

export interface Shown {
  name: string;
  /** The one asked for, unless there is no previous step. */
  view: View;
  hasPrevious: boolean;
  summary: TensorSummary;
  /** Where the cursor is until the user moves it. */
  start: number[] | undefined;
  /** What names these values to the tensor routes. */
  operand: Params;
}

export type Lookup = { shown: Shown } | { shown?: undefined; title: string; hint: string; large?: boolean };

function whyMissing({ session: { source, step } }: Debugged): Lookup {
  const { dumpStart, notDumped, stepZero, notKept } = t.whyMissing;
  const [atStart, later] = source === "dump" ? [dumpStart, notDumped] : [stepZero, notKept];
  return { title: t.missing, hint: step ? later : atStart };
}

const unless = (code: string) => (error: unknown) => {
  if (error instanceof ApiError && error.code === code) return undefined;
  throw error;
};

/** For each start, an expression of the tensor `x` that is zero there. */
const ZERO_AT: Record<Start, string> = {
  max: "x != x.max()",
  min: "x != x.min()",
  largest: "abs(x) != abs(x).max()",
  zero: "x",
};

async function findStart({ get }: Debugged, name: string, at: string, abort: AbortSignal) {
  const expr = ZERO_AT[at as Start]?.replace(/\bx\b/g, () => `\`${name}\``);
  if (!expr) return undefined;
  const { index } = await get<{ index: number[] | null }>("tensor/find", { expr, kind: "zero" }, abort);
  return index ?? undefined;
}

export async function lookUp(
  debugged: Debugged,
  name: string,
  wanted: View,
  at: string,
  insists: boolean,
  abort: AbortSignal,
): Promise<Lookup> {
  const { get, rank, graph, session } = debugged;
  const [, node = name, slotNumber = 0] = /^(.*):(\d+)$/s.exec(name) ?? [];
  const { slots } = await describeNode(debugged, node, abort);
  const slot = slots[Number(slotNumber)];
  if (!slots.length) return { title: t.noTensor, hint: t.noTensorHint };
  // A job cannot send a tensor with no elements, but the server knows one by its shape.
  if (slot && slot.status !== "ok" && !slot.shape.includes(0)) return whyMissing(debugged);
  const count = slot?.statistics?.count ?? 0;
  if (count > MOST_UNASKED && session.source === "live" && !insists)
    return { title: t.large(count), hint: "", large: true };

  const operandOf = (view: View) => ({ rank, graph, tensor: name, view: API_VIEWS[view] });
  const summaryOf = (view: View) => get<TensorSummary>("tensor", { ...operandOf(view), first: 1 }, abort);
  const now = await summaryOf("").catch(unless("NO_VALUE"));
  if (!now) return whyMissing(debugged);
  // Only asking tells whether the job has kept the step before.
  const other = wanted && now.has_previous && (await summaryOf(wanted).catch(unless("NO_PREVIOUS")));
  const view = other ? wanted : "";
  const summary = other || now;
  const fault = summary.first.nan[0] ?? summary.first.pos_inf[0] ?? summary.first.neg_inf[0];
  return {
    shown: {
      name,
      view,
      hasPrevious: wanted ? !!other : now.has_previous,
      summary,
      start: fault ?? (now.statistics.count ? await findStart(debugged, name, at, abort) : undefined),
      operand: operandOf(view),
    },
  };
}

export function sourceOf(
  { session, get, busy }: Debugged,
  { summary, operand }: Shown,
  isCurrent: boolean,
): TensorSource {
  const { shape, statistics } = summary;
  const magnitude = Math.max(...[statistics.min, statistics.max].map((end) => Math.abs(Number(end))));
  const double = magnitude > FLOAT32_RANGE[1] || (magnitude > 0 && magnitude < FLOAT32_RANGE[0]);
  return {
    shape,
    magnitude,
    isSingle: summary.dtype === "float32",
    frozen: !!busy || !isCurrent,
    async cells(slice, abort) {
      const params = {
        ...operand,
        slice: shape.length > 0 && formatSlice(slice, shape),
        text: "true",
        elide_over: 0,
      };
      return [
        (await get<{ values: string | string[] | string[][] }>("tensor/values", params, abort)).values,
      ].flat(2);
    },
    async tile(slice, blocks, abort) {
      const params = {
        ...operand,
        slice: shape.length > 0 && formatSlice(slice, shape),
        block_rows: blocks.at(-2),
        block_columns: blocks.at(-1),
        precision: double && "double",
      };
      const { bytes } = await getBytes(sessionPath(session.id, "tensor/tile"), params, abort);
      return double ? new Float64Array(bytes) : new Float32Array(bytes);
    },
  };
}
