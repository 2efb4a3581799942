/** One step's operators on each rank, joined from rank to rank: where a band slants or widens, a rank lags. */
import { useMemo, useRef, useState } from "preact/hooks";
import { cssValue } from "@/core/theme";
import { useCanvas } from "@/ui/measure";
import { Async, Empty } from "@/ui/states";
import { type Column, Table } from "@/ui/table";
import { useGestures, ViewControls } from "@/ui/viewer";
import { linearScale, panned, type Range, zoomed } from "@/views/chart/scale";
import { type Subject, useRoute } from "./api";
import { drawRuler, RULER_HEIGHT } from "./lanes";
import { figures, formatUs, greatest } from "./parts";
import { t } from "./strings";

type Span = { st: number; ed: number };

interface Aligned {
  maps: Record<string, Record<string, Span | undefined> | undefined>;
  minT: number;
  maxT: number;
  stage_data: Record<string, { devices: string[]; data: Record<string, { st_min: number; st_max: number }> }>;
}

interface Band {
  key: string;
  name: string;
  spread: number;
  stops: (Span & { row: number })[];
}

const GUTTER = 58;
const COLLECTIVE = /AllReduce|AllGather|ReduceScatter|Broadcast|Send|Receive/;

function Picture({ aligned: { maps, minT, maxT, stage_data } }: { aligned: Aligned }) {
  const devices = Object.values(stage_data).flatMap((stage) => stage.devices);
  const bands = useMemo(
    () =>
      Object.entries(stage_data).flatMap(([stage, { devices: members, data }]) =>
        Object.entries(data).map(
          ([name, { st_min, st_max }]): Band => ({
            key: `${stage} ${name}`,
            name,
            spread: st_max - st_min,
            stops: members.flatMap((device) => {
              const span = maps[device]?.[name];
              return span ? { row: devices.indexOf(device), st: span.st - minT, ed: span.ed - minT } : [];
            }),
          }),
        ),
      ),
    [maps],
  );
  const area = useRef<HTMLDivElement>(null);
  const [range, setRange] = useState<Range>();
  const [chosen, choose] = useState<Band>();
  const view = range ?? [0, maxT - minT || 1];
  const [canvas, size] = useCanvas(
    (context) => {
      const scale = linearScale(view, [GUTTER, size.width - 10]);
      const pitch = (size.height - RULER_HEIGHT) / devices.length;
      const edges = (row: number) => [0.3, 0.7].map((share) => RULER_HEIGHT + (row + share) * pitch);
      drawRuler(context, size, scale);
      for (const band of bands) {
        const side = (end: keyof Span) =>
          band.stops.flatMap((stop) => edges(stop.row).map((y) => [scale.toPixel(stop[end]), y] as const));
        context.beginPath();
        for (const [x, y] of [...side("st"), ...side("ed").reverse()]) context.lineTo(x, y);
        context.fillStyle = cssValue(COLLECTIVE.test(band.name) ? "series-4" : "series-0");
        context.globalAlpha = band === chosen ? 0.9 : 0.35;
        context.fill();
      }
      context.globalAlpha = 1;
      context.clearRect(0, 0, GUTTER - 1, size.height);
      context.fillStyle = cssValue("text");
      for (const [row, device] of devices.entries())
        context.fillText(device.replace("device", `${t.rank} `), 8, RULER_HEIGHT + (row + 0.5) * pitch);
    },
    [bands, ...view, chosen],
  );
  const viewer = {
    zoom: (factor: number) => setRange(zoomed(view, factor)),
    pan: (share: number) => setRange(panned(view, share)),
    fit: () => setRange(undefined),
  };
  const gestures = useGestures({ drag: (at, last) => viewer.pan((last.x - at.x) / size.width) });
  const columns: Column<Band>[] = [
    { key: "name", title: t.name, value: ({ name }) => name },
    {
      ...figures(
        t.spread,
        ({ spread }: Band) => spread,
        formatUs,
        greatest(bands, ({ spread }) => spread),
      ),
      width: 170,
    },
  ];
  return (
    <div ref={area} class="profile-marey">
      <div class="fill">
        <canvas ref={canvas} class="canvas" role="img" aria-label={t.mareyLabel} {...gestures} />
        <ViewControls area={area} viewer={viewer} />
      </div>
      <Table
        label={t.spreadTable}
        columns={columns}
        rows={bands}
        rowKey={({ key }) => key}
        sort={{ key: t.spread, descending: true }}
        isSelected={(band) => band === chosen}
        onPick={(row) => choose(row)}
        onHover={(row) => choose(row)}
      />
    </div>
  );
}

export function Marey({ subject, step }: { subject: Subject; step: number }) {
  const aligned = useRoute<Aligned>(subject, "marey-graph/timeline", { device_type: "ascend", step });
  return (
    <Async of={aligned}>
      {(data) => (data.maxT ? <Picture aligned={data} /> : <Empty title={t.noMarey}>{t.noMareyHint}</Empty>)}
    </Async>
  );
}
