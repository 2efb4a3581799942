import "./graph.css";
import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { useCommands } from "@/core/commands";
import { useResource } from "@/core/resource";
import { Button, CommandButton } from "@/ui/controls";
import { Icon } from "@/ui/icon";
import { Pane } from "@/ui/panes";
import { Async, Empty, Failure, Progress } from "@/ui/states";
import { startWorker } from "./arrange";
import type { Item } from "./fold";
import type { GraphModel } from "./model";
import { Picture } from "./picture";
import { buildNearby, buildScene } from "./scene";
import { lastSegment, parentOf, scopesAround } from "./source";
import { t } from "./strings";

export interface GraphProps {
  model: GraphModel;
  /** A node's path, or "". */
  selected: string;
  onSelect(path: string): void;
  /** Nodes to mark as at fault, besides those with hits. */
  flagged?: readonly string[];
}

function Breadcrumbs({ selected, onSelect }: Pick<GraphProps, "selected" | "onSelect">) {
  return (
    <nav class="graph-path" aria-label={t.path}>
      <span>
        <Button kind="quiet" onClick={() => onSelect("")}>
          {t.graph}
        </Button>
        {scopesAround(selected).map((path) => (
          <>
            <Icon name="right" />
            <Button kind="quiet" title={path} onClick={() => onSelect(path)}>
              {lastSegment(path)}
            </Button>
          </>
        ))}
      </span>
    </nav>
  );
}

/** A pane with the picture of a graph, whose scopes open in place. */
export function GraphView({
  model,
  selected,
  onSelect,
  flagged,
  actions,
}: GraphProps & { actions?: ComponentChildren }) {
  const area = useRef<HTMLDivElement>(null);
  const [wantsNearby, setNearby] = useState(false);
  const [unfolded, setUnfolded] = useState<readonly string[]>([]);
  useEffect(startWorker, []);
  const open = model.open.value;
  const node = useMemo(
    () => open.get(parentOf(selected))?.children.find(({ path }) => path === selected),
    [open, selected],
  );
  const links = useResource(
    async (abort) => node && model.source.links(node.path, abort),
    [model, node],
  ).data;
  const centre = wantsNearby && node ? links : undefined;
  const selectedScope = node?.kind === "scope" ? selected : "";
  const scene = useResource(
    (abort) =>
      centre
        ? buildNearby(model.source, centre, abort)
        : buildScene(open, new Set([...unfolded, selectedScope]), abort),
    centre ? [centre, 0, 0] : [open, unfolded, selectedScope],
  );

  const nearby = {
    title: t.nearby,
    keys: ["t"],
    disabled: !node && t.needsNode,
    run: () => setNearby(!wantsNearby),
  };
  const closeAll = {
    title: t.closeAll,
    run() {
      onSelect("");
      setUnfolded([]);
      model.collapse("");
    },
  };
  useCommands(t.graph, [nearby, closeAll]);
  const onToggle = ({ path, folded }: Item) =>
    folded ? setUnfolded([...unfolded, ...folded]) : model.toggle(path);

  return (
    <Pane
      label={t.graph}
      heading={<Breadcrumbs selected={selected} onSelect={onSelect} />}
      actions={
        <>
          {actions}
          <CommandButton kind="quiet" icon="target" command={nearby} pressed={!!centre} />
          <CommandButton kind="quiet" icon="folder" command={closeAll} />
        </>
      }
    >
      <div ref={area} class="fill">
        {model.error.value ? (
          <Failure error={model.error.value} onRetry={() => model.refresh()} />
        ) : (
          <Async of={scene}>
            {(contents) =>
              contents?.boxes.length ? (
                <Picture
                  key={!!centre}
                  area={area}
                  scene={contents}
                  selected={selected}
                  links={links}
                  flagged={flagged}
                  onSelect={onSelect}
                  onToggle={onToggle}
                />
              ) : (
                <Empty icon="graph" title={t.empty} />
              )
            }
          </Async>
        )}
        {model.requests.value > 0 && <Progress />}
      </div>
    </Pane>
  );
}
