/** The operations that the data passes through, from its sources at the top to the network. */
import { getJson } from "@/core/api";
import { type Run, useGrowing } from "@/pages/runs/store";
import { Icon } from "@/ui/icon";
import { Async } from "@/ui/states";
import { Properties } from "./parts";
import { t } from "./strings";

type Settings = Record<string, unknown>;

interface Stage extends Settings {
  children?: Stage[];
  operations?: Settings[];
  sampler?: Settings;
}

/** MindSpore logs some settings as JSON inside a string. */
function unwrap(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unwrap);
  try {
    return typeof value === "string" && /^["[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

function readable({ tensor_op_params: inner, ...settings }: Settings): Settings {
  const opened = unwrap(inner);
  const all = { ...settings, ...(typeof opened === "object" ? opened : { tensor_op_params: inner }) };
  return Object.fromEntries(Object.entries(all).map(([name, value]) => [name, unwrap(value)]));
}

function Transform({ settings, fallback }: { settings: Settings; fallback: string }) {
  const { tensor_op_name, sampler_name, tensor_op_module: _, sampler_module: __, ...rest } = settings;
  return (
    <li>
      <b>{`${tensor_op_name ?? sampler_name ?? fallback}`}</b>
      <Properties of={readable(rest)} />
    </li>
  );
}

function Flow({ stage }: { stage: Stage }) {
  const { children = [], operations = [], sampler, op_type = "?", op_module: _, ...settings } = stage;
  return (
    <div class="run-flow">
      {children.length > 0 && (
        <div class="run-sources">
          {children.map((child, index) => (
            <div key={index} class="run-flow">
              <Flow stage={child} />
              <Icon name="arrowDown" />
            </div>
          ))}
        </div>
      )}
      <section class="card run-stage">
        <h2>{`${op_type}`}</h2>
        <div class="stack">
          <Properties of={readable(settings)} />
          {(operations.length > 0 || sampler) && (
            <ol aria-label={t.operations}>
              {operations.map((operation, index) => (
                <Transform key={index} settings={operation} fallback="?" />
              ))}
              {sampler && <Transform settings={sampler} fallback={t.sampler} />}
            </ol>
          )}
        </div>
      </section>
    </div>
  );
}

export function Pipeline({ run }: { run: Run }) {
  const load = (abort: AbortSignal) =>
    getJson<{ dataset_graph?: Stage }>("v1/mindinsight/datasets/dataset_graph", { train_id: run.id }, abort);
  return (
    <Async of={useGrowing(load, [], run.created)}>
      {(reply) => (
        <div class="scroll padded" tabIndex={0}>
          {reply?.dataset_graph && <Flow stage={reply.dataset_graph} />}
        </div>
      )}
    </Async>
  );
}
