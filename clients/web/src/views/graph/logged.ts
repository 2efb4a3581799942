/** The graph in a run's log. */
import { getJson } from "@/core/api";
import { formatShape } from "@/core/format";
import { type GraphNode, type GraphSource, type Kind, parentOf, type Scope } from "./source";
import { t } from "./strings";

export const RUN_GRAPH = "api/v1/runs/graph";

interface Edge {
  shape: number[][];
  edge_type: "data" | "control";
  data_type: string;
}

export interface LoggedNode {
  name: string;
  type: string;
  attr: Record<string, string>;
  input: Record<string, Edge>;
  output: Record<string, Edge>;
  subnode_count: number;
}

export interface LoggedGraph extends GraphSource {
  /** Undefined if there is no such node. */
  node(path: string): Promise<LoggedNode | undefined>;
}

const KINDS = new Map<string, Kind>([
  ["name_scope", "scope"],
  ["aggregation_scope", "scope"],
  ["Parameter", "parameter"],
  ["Variable", "parameter"],
  ["VariableV2", "parameter"],
  ["VarHandleOp", "parameter"],
  ["prim::GetAttr", "parameter"],
  ["Const", "constant"],
  ["prim::Constant", "constant"],
]);

const UNKNOWN_SIZE = -1;
const UNKNOWN_RANK = -2;

/** Empty if not even the rank is known. */
export const shapeText = (shape: number[]): string =>
  shape[0] === UNKNOWN_RANK ? "" : formatShape(shape).replaceAll(`${UNKNOWN_SIZE}`, "?");

function convert({ name, type, output, subnode_count }: LoggedNode): GraphNode {
  const kind = KINDS.get(type) ?? "operator";
  const shape = Object.values(output)[0]?.shape[0];
  return {
    path: name,
    type,
    kind,
    hits: 0,
    note: kind === "scope" ? t.children(subnode_count) : shape ? shapeText(shape) : "",
  };
}

/** An input names a leaf at any depth. Its edge comes from the sibling that holds that leaf. */
function connect(path: string, nodes: LoggedNode[]): Scope {
  const prefix = path && `${path}/`;
  const indices = new Map(nodes.map(({ name }, index) => [name.slice(prefix.length), index]));
  const scope: Scope = { children: nodes.map(convert), edges: [], controlEdges: [] };
  for (const [consumer, { input }] of nodes.entries()) {
    const seen = new Set([consumer]);
    for (const [leaf, { edge_type }] of Object.entries(input)) {
      const producer = leaf.startsWith(prefix)
        ? indices.get(leaf.slice(prefix.length).split("/", 1)[0] ?? "")
        : undefined;
      if (producer === undefined || seen.has(producer)) continue;
      seen.add(producer);
      (edge_type === "control" ? scope.controlEdges : scope.edges).push(producer, consumer);
    }
  }
  return scope;
}

const MOST_LINKS = 40;

export function loggedGraph(run: string, mode: "normal" | "optimize", tag?: string): LoggedGraph {
  const listings = new Map<string, Promise<LoggedNode[]>>();
  function list(name: string, fresh = false): Promise<LoggedNode[]> {
    const listing =
      (!fresh && listings.get(name)) ||
      getJson<{ nodes: LoggedNode[] }>(RUN_GRAPH, { run, mode, tag, name }).then(({ nodes }) => nodes);
    listings.set(name, listing);
    listing.catch(() => listings.delete(name));
    return listing;
  }
  const node = async (path: string) => (await list(parentOf(path))).find(({ name }) => name === path);
  async function nodesAt(edges: Record<string, Edge> = {}): Promise<GraphNode[]> {
    const found = await Promise.all(Object.keys(edges).slice(0, MOST_LINKS).map(node));
    return found.flatMap((each) => (each ? convert(each) : []));
  }
  return {
    node,
    scope: async (path) => connect(path, await list(path, true)),
    async links(path) {
      const own = await node(path);
      if (!own) throw new Error(t.noSuchNode(path));
      return { node: convert(own), inputs: await nodesAt(own.input), outputs: await nodesAt(own.output) };
    },
  };
}
