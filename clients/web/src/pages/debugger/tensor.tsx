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
import { nonFinite, sessionPath, type TensorSummary } from "./api";
import { act, useDebugged, viewed } from "./context";
import { shownTensor } from "./slots";
import { type Find, StatisticsPanel } from "./statistics";
import { t } from "./strings";
import { lookUp, sourceOf, type View } from "./values";

const VIEWS = Object.keys(t.viewNames) as View[];

/** Until the user moves it, the cursor is on the first NaN or infinity. */
function placeIn({ first, shape }: TensorSummary): Place {
  const place = { slice: param("slice"), cell: param("cell"), transposed: !!param("swap") };
  const fault = first.nan[0] ?? first.pos_inf[0] ?? first.neg_inf[0];
  return fault && !place.cell && !place.slice ? placeAt(place, fault, shape) : place;
}

const paramsOf = ({ slice, cell, transposed }: Place) => ({ slice, cell, swap: transposed });
const setPlace = (place: Place) => setParams(paramsOf(place), "replace");

export function TensorPane() {
  const debugged = useDebugged();
  const { session, rank, graph, busy, moment, get } = debugged;
  const name = shownTensor(debugged.node);
  const wanted = VIEWS.find((view) => view === param("view")) ?? "";
  const [insisted, setInsisted] = useState("");
  const lookup = useResource(
    !!name &&
      !busy &&
      (async (abort) => ({ moment, ...(await lookUp(debugged, name, wanted, insisted === name, abort)) })),
    [rank, graph, name, wanted, moment, insisted],
  );
  const isLongBusy = useSettled(!!busy, 200);
  const { data } = lookup;
  const shown = name && (!busy || data?.shown?.name === name) ? data?.shown : undefined;
  const isCurrent = data?.moment === moment;
  const source = useMemo(() => shown && sourceOf(debugged, shown, isCurrent), [shown, busy, isCurrent]);

  useEffect(() => {
    viewed.value = shown && { shape: shown.summary.shape, place: paramsOf(placeIn(shown.summary)) };
  });

  const finding = useRef(Promise.resolve());
  /** Each search starts where the one before ended, however fast the key repeats. */
  const find: Find = (kind, direction) => {
    async function search() {
      if (!shown) return;
      const { shape } = shown.summary;
      const from = cursorOf(placeIn(shown.summary), shape).join();
      const { index, value } = await get<{ index: number[] | null; value: string }>("tensor/find", {
        ...shown.operand,
        kind,
        direction,
        from,
      });
      if (!index) return;
      setPlace(placeAt(placeIn(shown.summary), index, shape));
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
              <TensorView source={source} place={placeIn(found.shown.summary)} onPlace={setPlace}>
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
