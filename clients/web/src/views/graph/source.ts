/** What the graph views need to know, wherever the graph comes from. */

export type Kind = "operator" | "parameter" | "constant" | "scope";

export interface GraphNode {
  path: string;
  type: string;
  kind: Kind;
  /** A few words under its name: a shape, or how much a scope holds. */
  note: string;
  hits: number;
  /** When its first operator runs, if that is known. */
  position?: number | null;
}

export interface Scope {
  children: GraphNode[];
  /** Flat pairs of producer and consumer, as indices into `children`. */
  edges: number[];
  controlEdges: number[];
}

export interface Links {
  node: GraphNode;
  inputs: GraphNode[];
  outputs: GraphNode[];
}

export interface GraphSource {
  /** The top is "". */
  scope(path: string, abort: AbortSignal): Promise<Scope>;
  links(path: string, abort: AbortSignal): Promise<Links>;
}

export const lastSegment = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));

/** The scopes around a node, outermost first and without the top. */
export const scopesAround = (path: string): string[] =>
  [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
