/** The ways to a session: attaching a job, or choosing one that is there. */
import { getInfo, getJson } from "@/core/api";
import { useResource } from "@/core/resource";
import { href, navigate, param } from "@/core/router";
import { type Session, sessions } from "@/core/sessions";
import { Copyable, type Option, Select } from "@/ui/controls";
import { Async, Empty } from "@/ui/states";
import { t } from "./strings";

/** Session 0 is always there, with or without a job. */
export const isInUse = ({ name, state, backend, ended }: Session): boolean =>
  name !== null || !!backend || state !== "pending" || !!ended;

/** The id of the job, if a dump of this name is its saved step. */
export const savedStepOf = (name: string | null): string | undefined =>
  /^job:([\da-f-]+)$/.exec(name ?? "")?.[1];

function dumpLabel(name: string | null): string {
  const id = savedStepOf(name);
  return id ? t.savedStepOf(id) : t.dumpNamed(name ?? "");
}

/** The folders of the open dumps, and of the others in the log folder. */
export function useDumps(): string[] {
  const { data } = useResource(
    (abort) => getJson<{ runs: { dumps: string[] }[] }>("api/v1/runs", { jobs: "false" }, abort),
    [],
  );
  const open = sessions.value?.flatMap(({ source, name }) => (source === "dump" && name ? [name] : [])) ?? [];
  return [...new Set([...open, ...(data?.runs.flatMap(({ dumps }) => dumps) ?? [])])];
}

/** The sessions, and the dumps that are not open. Each value is an address. */
function useChoices(): Option<string>[] {
  const open = sessions.value?.filter(isInUse) ?? [];
  const closed = useDumps().filter(
    (folder) => !open.some(({ source, name }) => source === "dump" && name === folder),
  );
  return [
    ...open.map(({ id, source, name }) => ({
      value: href(["debug", id]),
      label: source === "dump" ? dumpLabel(name) : (name ?? t.unnamedJob),
    })),
    ...closed.map((dump) => ({ value: href(["debug"], { dump }), label: t.dumpNamed(dump) })),
  ];
}

export function SessionPicker({ id }: { id: string }) {
  return (
    <Select
      hideLabel
      ofNames
      label={t.session}
      value={href(["debug", id])}
      options={useChoices()}
      onChange={(address) => navigate(address)}
    />
  );
}

function Recipes({ host, port, opensFirst }: { host: string; port: number; opensFirst: boolean }) {
  const reachable = host === "0.0.0.0" || host === "::" ? location.hostname : host;
  const address = `${/^[^[].*:/.test(reachable) ? `[${reachable}]` : reachable}:${port}`;
  const recipes: [string, string][] = [
    [t.withPyTorch, `stepscope run --server ${location.origin}${location.pathname} -- python train.py`],
    [t.withLibrary, `STEPSCOPE_ADDRESS=${address} python train.py`],
    [
      t.withMindSpore,
      `ENABLE_MS_DEBUGGER=1 MS_DEBUGGER_HOST=${reachable} MS_DEBUGGER_PORT=${port} python train.py`,
    ],
  ];
  return (
    <>
      <p>
        {t.listening(address)} {opensFirst && t.opensFirst}
      </p>
      {recipes.map(([title, command]) => (
        <div key={title} class="debug-recipe">
          {title}
          <Copyable text={command} />
        </div>
      ))}
    </>
  );
}

export function Welcome({ missing }: { missing: boolean }) {
  const info = useResource(getInfo, []);
  const choices = useChoices();
  const job = param("job");
  return (
    <Async of={info}>
      {({ debugger: port }) => (
        <Empty icon="graph" title={job ? t.awaitedJob(job) : missing ? t.noSuchSession : t.noJob}>
          {port ? <Recipes {...port} opensFirst={!missing} /> : <p>{t.portOff}</p>}
          {choices.length > 0 && (
            <div class="debug-recipe">
              {t.orOpen}
              {choices.map(({ value, label }) => (
                <a key={value} href={value}>
                  {label}
                </a>
              ))}
            </div>
          )}
        </Empty>
      )}
    </Async>
  );
}
