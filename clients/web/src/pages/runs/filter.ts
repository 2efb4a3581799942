/** The filter of runs: words, and conditions such as `optimizer=adam lr<0.01`. A run must meet all of them. */
import { type Field, hasWords, type Value } from "./fields";
import { nameOf, type Run } from "./store";

const TERM = /(?:"([^"]*)"|([^\s<>=!]+))\s*(<=|>=|!=|==|=|<|>)\s*(?:"([^"]*)"|(\S*))|\S+/g;
/** A float32 equals the decimal that it was logged as. */
const SAME_WITHIN = 1e-7;
const NUMBERS: Record<string, number> = { true: 1, false: 0, inf: Infinity, "-inf": -Infinity };

const numberOf = (text: string): number =>
  Object.hasOwn(NUMBERS, text) ? Number(NUMBERS[text]) : text.trim() ? Number(text) : NaN;

/** Below, at or above zero as the value is to the text; NaN if they have no order. */
function compare(value: string | number, wanted: string): number {
  const text = `${value}`.toLowerCase();
  const [a, b] = [typeof value === "number" ? value : numberOf(text), numberOf(wanted)];
  if (text === wanted || a === b) return 0;
  return Math.abs(a - b) < SAME_WITHIN * Math.abs(b) && Math.fround(a) === a && !Number.isInteger(a)
    ? 0
    : a - b;
}

function meets(value: NonNullable<Value>, sign: string, wanted: string): boolean {
  const order = compare(value, wanted.toLowerCase());
  if (sign === "!=") return order !== 0;
  return (
    (sign.includes("=") && order === 0) || (sign[0] === "<" && order < 0) || (sign[0] === ">" && order > 0)
  );
}

/** By its whole name or else by the last part, and settings before results. */
function fieldsNamed(fields: readonly Field[], name: string): Field[] {
  const titled = (test: (title: string) => boolean) =>
    fields.filter(({ title }) => test(title.toLowerCase()));
  const whole = titled((title) => title === name);
  const found = whole.length ? whole : titled((title) => title.endsWith(`/${name}`));
  return found.sort((a, b) => Number(b.kind === "hparam") - Number(a.kind === "hparam"));
}

/** A run that has no such column is searched for the condition as a word: `lr=0.1` may be in its name. */
export function filterOf(text: string, fields: readonly Field[]): (run: Run) => boolean {
  const tests = [...text.matchAll(TERM)].map(([term, quotedName, name, sign = "", quoted, bare]) => {
    const named = sign ? fieldsNamed(fields, (quotedName ?? name ?? "").toLowerCase()) : [];
    const wanted = quoted ?? bare ?? "";
    return (run: Run) => {
      const value = named.map((field) => field.of(run)).find((each) => each !== undefined);
      if (value === undefined) return hasWords(`${run.id} ${nameOf(run.id)} ${run.remark}`, term);
      return !wanted || meets(value, sign, wanted);
    };
  });
  return (run) => tests.every((test) => test(run));
}
