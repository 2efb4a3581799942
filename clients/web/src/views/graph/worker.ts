/** Lays out one scope for each message. */
import dagre from "@dagrejs/dagre";
import { assignLayers, layOutInLayers } from "./layers";
import { at, LAYER_GAP, type Layout, type LayoutRequest, NODE_GAP } from "./layout";

/** Dagre's time grows with the nodes, and with the layers that edges cross. */
const MOST_NODES = 500;
const MOST_CROSSED_LAYERS = 2500;

function layOutWithDagre({ sizes, edges }: LayoutRequest): Layout {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: NODE_GAP, edgesep: NODE_GAP / 2, ranksep: LAYER_GAP });
  const nodes = Array.from({ length: sizes.length / 2 }, (_, node) => {
    const label = { width: at(sizes, 2 * node), height: at(sizes, 2 * node + 1), x: 0, y: 0 };
    graph.setNode(`${node}`, label);
    return label;
  });
  const ends = Array.from(
    { length: edges.length / 2 },
    (_, edge) => [`${edges[2 * edge]}`, `${edges[2 * edge + 1]}`] as const,
  );
  for (const [from, to] of ends) graph.setEdge(from, to, {});
  dagre.layout(graph);
  const pointsOf = (from: string, to: string): { x: number; y: number }[] =>
    graph.edge(from, to).points ?? [];
  return {
    width: graph.graph().width ?? 0,
    height: graph.graph().height ?? 0,
    places: new Float64Array(nodes.flatMap(({ x, y, width, height }) => [x - width / 2, y - height / 2])),
    bends: ends.map(([from, to]) =>
      pointsOf(from, to)
        .slice(1, -1)
        .flatMap(({ x, y }) => [x, y]),
    ),
  };
}

function layOut(request: LayoutRequest): Layout {
  const { edges } = request;
  const layers = assignLayers(request);
  let crossed = 0;
  for (let edge = 0; edge < edges.length; edge += 2)
    crossed += Math.abs(at(layers, at(edges, edge)) - at(layers, at(edges, edge + 1)));
  const mostlyLoose = layers.length > 6 && edges.length < layers.length; // Dagre would put them all in one row
  if (!edges.length || mostlyLoose || layers.length > MOST_NODES || crossed > MOST_CROSSED_LAYERS)
    return layOutInLayers(request, layers);
  try {
    return layOutWithDagre(request);
  } catch {
    return layOutInLayers(request, layers); // it recurses, and a worker's stack is small
  }
}

addEventListener("message", ({ data }: MessageEvent<LayoutRequest>) => postMessage(layOut(data)));
