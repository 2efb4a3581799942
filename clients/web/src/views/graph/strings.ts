import { formatCount } from "@/core/format";

export const t = {
  graph: "Graph",
  picture: "Picture of the graph. The tree of nodes holds the same.",
  tree: "Nodes",
  path: "Path of the selection",
  nodes: (count: number) => (count === 1 ? "1 node" : `${formatCount(count)} nodes`),
  children: (count: number) => (count === 1 ? "1 child" : `${formatCount(count)} children`),
  hits: (count: number) => (count === 1 ? "1 hit" : `${formatCount(count)} hits`),
  alike: (count: number) => `${formatCount(count)} more alike`,
  nearby: "Show only what is within two hops",
  needsNode: "Select a node first.",
  toggleHint: "double-click to open or close",
  noSuchNode: (path: string) => `The graph has no node ${path}.`,
  closeAll: "Close all scopes",
  empty: "This graph has no nodes",
};
