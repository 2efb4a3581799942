import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { announce } from "@/core/announce";
import { urlOf } from "@/core/api";
import { useCommands } from "@/core/commands";
import { download } from "@/core/download";
import { formatNumber, formatShape } from "@/core/format";
import { useResource, useSettled } from "@/core/resource";
import { param, setParams } from "@/core/router";
import { Badge, Button, CommandButton, Name, Segmented } from "@/ui/controls";
import { Pane } from "@/ui/panes";
import { Async, Empty } from "@/ui/states";
import { cursorOf, type Place, placeAt, TensorView } from "@/views/tensor/view";
import { nonFinite, sessionPath } from "./api";
import { act, useDebugged, viewed } from "./context";
import { shownTensor } from "./slots";
import { type Find, StatisticsPanel } from "./statistics";
import { t } from "./strings";
import { lookUp, type Shown, sourceOf, type View } from "./values";

const VIEWS = Object.keys(t.viewNames) as View[];

function placeIn({ start, summary }: Shown): Place {
  const place = { slice: param("slice"), cell: param("cell"), transposed: !!param("swap") };
  return start && !place.cell && !place.slice ? placeAt(place, start, summary.shape) : place;
}

const paramsOf = ({ slice, cell, transposed }: Place) => ({ slice, cell, swap: transposed });
const setPlace = (place: Place) => setParams(paramsOf(place), "replace");

export function TensorPane() {
  const debugged = useDebugged();
  const { session, rank, graph, busy, moment, get } = debugged;
  const name = shownTensor(debugged.node);
  const wanted = VIEWS.find((view) => view === param("view")) ?? "";
  const [insisted, setInsisted] = useState("");
  const [owner, at] = [`${rank}/${graph}`, param("at")];
  const loaded = useResource(
    !!name &&
      !busy &&
      (async (abort) => ({
        moment,
        owner,
        ...(await lookUp(debugged, name, wanted, at, insisted === name, abort)),
      })),
    [owner, name, wanted, at, moment, insisted],
  );
  const isLongBusy = useSettled(!!busy, 200);
  // Ranks have the same names, so one's values would pass for another's.
  const data = loaded.data?.owner === owner ? loaded.data : undefined;
  const lookup = { ...loaded, data };
  const shown = name && (!busy || data?.shown?.name === name) ? data?.shown : undefined;
  const isCurrent = data?.moment === moment;
  const source = useMemo(() => shown && sourceOf(debugged, shown, isCurrent), [shown, busy, isCurrent]);

  useEffect(() => {
    viewed.value = shown && {
      shape: shown.summary.shape,
      place: paramsOf(placeIn(shown)),
      isFaulty: !!nonFinite(shown.summary.statistics),
    };
  });

  const finding = useRef(Promise.resolve());
  /** Each search starts where the one before ended, however fast the key repeats. */
  const find: Find = (kind, direction) => {
    async function search() {
      if (!shown) return;
      const { shape } = shown.summary;
      const from = cursorOf(placeIn(shown), shape).join();
      const { index, value } = await get<{ index: number[] | null; value: string }>("tensor/find", {
        ...shown.operand,
        kind,
        direction,
        from,
      });
      if (!index) return;
      setPlace(placeAt(placeIn(shown), index, shape));
      announce(t.foundAt(formatNumber(value), index));
    }
    finding.current = finding.current.then(() => act(search));
  };
  const unready = busy || (!shown && t.noTensor);
  const noPrevious = unready || (!shown?.hasPrevious && t.noPrevious[session.source]);
  const setView = (view: View | undefined) => setParams({ view });
  const nextFault = {
    title: t.nextFault,
    keys: ["x"],
    disabled: unready || (!nonFinite(shown?.summary.statistics) && t.allFinite),
    run: () => find("nonfinite", "next"),
  };
  const cycle = {
    title: t.cycleView,
    keys: ["p"],
    disabled: noPrevious,
    run: () => setView(VIEWS[VIEWS.indexOf(wanted) + 1]),
  };
  const save = {
    title: t.download,
    keys: ["e"],
    disabled: unready,
    run: () => download(urlOf(sessionPath(session.id, "tensor/npy"), shown?.operand)),
  };
  useCommands(t.tensor, [nextFault, cycle, save]);

  function content() {
    if (!name)
      return (
        <Empty icon="grid" title={t.noTensor}>
          {t.noTensorHint}
        </Empty>
      );
    if (busy && !shown)
      return (
        <Empty icon="grid" title={t.noValues}>
          {busy}
        </Empty>
      );
    return (
      <Async of={lookup}>
        {(found) =>
          found.shown ? (
            source && (
              <TensorView source={source} place={placeIn(found.shown)} onPlace={setPlace}>
                <StatisticsPanel summary={found.shown.summary} busy={busy} onFind={find} />
              </TensorView>
            )
          ) : (
            <Empty icon="grid" title={found.title}>
              {found.large ? <Button onClick={() => setInsisted(name)}>{t.fetchIt}</Button> : found.hint}
            </Empty>
          )
        }
      </Async>
    );
  }

  return (
    <Pane
      collapsible
      label={t.tensor}
      heading={
        shown ? (
          <>
            <Name text={shown.name} />
            <span class="debug-aside">{`${shown.summary.dtype} ${formatShape(shown.summary.shape)}`}</span>
            {wanted !== shown.view && !lookup.loading && (
              <Badge title={t.noPrevious[session.source]}>{t.onlyNow}</Badge>
            )}
            {busy && isLongBusy && (
              <Badge tone="warning" title={busy}>
                {t.staleValues(shown.summary.step)}
              </Badge>
            )}
          </>
        ) : undefined
      }
      actions={
        shown && (
          <>
            <CommandButton command={nextFault}>{t.nextFault}</CommandButton>
            <Segmented
              label={t.views}
              value={shown.view}
              options={VIEWS.map((view) => ({
                value: view,
                label: t.viewNames[view],
                disabled: view ? noPrevious : busy,
              }))}
              onChange={setView}
            />
            <CommandButton icon="download" command={save}>
              {t.npy}
            </CommandButton>
          </>
        )
      }
    >
      {content()}
    </Pane>
  );
}
