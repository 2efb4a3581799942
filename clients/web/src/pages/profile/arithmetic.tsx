/** How many floating-point operations a step has, by scope and by rank. */
import { formatNumber } from "@/core/format";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { type Subject, useRoute } from "./api";
import { Card, figures, Grid, greatest, Properties } from "./parts";
import { t } from "./strings";

/** The files count operations in millions, and speeds in thousands of millions. */
function formatFlops(millions: number, unit = "FLOP"): string {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(millions) / 3)));
  return `${formatNumber(millions / 1e3 ** power, 3)} ${"MGTP"[power]}${unit}`;
}

function Summary(subject: Subject) {
  const summary = useRoute<Record<string, unknown>>(subject, "flops-summary");
  const format = (name: string, value: number) =>
    name.endsWith("FLOPs")
      ? formatFlops(value)
      : name.endsWith("FLOPS")
        ? formatFlops(1e3 * value, "FLOP/s")
        : `${formatNumber(value)}%`;
  return (
    <Async of={summary}>
      {(all) => (
        <Properties
          facts={Object.entries(all).map(([name, value]) => [
            t.flops[name] ?? name,
            format(name, Number(value)),
          ])}
        />
      )}
    </Async>
  );
}

type Link = { source: string; target: string; value: number };
type Scope = Link & { depth: number };

/** The links as a tree, the heaviest first. A name that is met again is not followed again. */
function treeOf(links: readonly Link[]): Scope[] {
  const children = new Map<string, Link[]>();
  for (const link of [...links].sort((a, b) => b.value - a.value))
    if (!children.get(link.source)?.push(link)) children.set(link.source, [link]);
  const targets = new Set(links.map(({ target }) => target));
  function below(name: string, depth: number): Scope[] {
    const own = children.get(name) ?? [];
    children.delete(name);
    return own.flatMap((link) => [{ ...link, depth }, ...below(link.target, depth + 1)]);
  }
  return [...children.keys()].filter((name) => !targets.has(name)).flatMap((name) => below(name, 0));
}

function Scopes(subject: Subject) {
  const scopes = useRoute<{ data?: { links?: Link[] } }>(subject, "flops-scope");
  return (
    <Async of={scopes}>
      {({ data }) => {
        const rows = treeOf(data?.links ?? []);
        const columns: Column<Scope>[] = [
          {
            key: "scope",
            title: t.scope,
            cell: ({ target, depth }) => <span style={{ paddingLeft: `${14 * depth}px` }}>{target}</span>,
          },
          {
            ...figures(
              t.operations,
              ({ value }: Scope) => value,
              formatFlops,
              greatest(rows, ({ value }) => value),
            ),
            value: undefined,
            width: 240,
          },
        ];
        if (!rows.length) return <Empty title={t.noScopes}>{t.noScopesHint}</Empty>;
        return (
          <Table
            label={t.scopeTable}
            columns={columns}
            rows={rows}
            rowKey={({ source, target }) => `${source} ${target}`}
          />
        );
      }}
    </Async>
  );
}

type Rank = { rank_id: number; FLOPs: number };

function ByRank(subject: Subject) {
  const ranks = useRoute<Rank[]>(subject, "cluster-flops");
  const columns = (rows: Rank[]): Column<Rank>[] => [
    { key: "rank", title: t.rank, width: 64, value: (row) => row.rank_id },
    {
      ...figures(
        t.operations,
        (row: Rank) => row.FLOPs,
        formatFlops,
        greatest(rows, (row) => row.FLOPs),
      ),
      width: undefined,
    },
  ];
  return (
    <Async of={ranks}>
      {(rows) => (
        <Table label={t.flopsTable} columns={columns(rows)} rows={rows} rowKey={(row) => row.rank_id} />
      )}
    </Async>
  );
}

export function Arithmetic(subject: Subject) {
  const several = subject.profile.devices.length > 1;
  return (
    <>
      <div class="profile-summary card padded">
        <Summary {...subject} />
      </div>
      <Grid>
        <Card label={t.byScope} wide={!several}>
          <Scopes {...subject} />
        </Card>
        {several && (
          <Card label={t.byRank}>
            <ByRank {...subject} />
          </Card>
        )}
      </Grid>
    </>
  );
}
