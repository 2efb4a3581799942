import { useRef } from "preact/hooks";
import { navigate, param, setParams } from "@/core/router";
import { seriesStyle } from "@/core/theme";
import type { Field } from "@/pages/runs/fields";
import { linkTo, nameOf } from "@/pages/runs/store";
import { Select } from "@/ui/controls";
import { useSize } from "@/ui/measure";
import { Pane } from "@/ui/panes";
import { axisOf, shorten } from "./axis";
import type { PlotProps } from "./parallel";
import { t } from "./strings";

const [LEFT, RIGHT, TOP, BOTTOM, INSET, LABEL_LETTERS] = [60, 14, 8, 24, 10, 8];

function Plot({ choice, hovered, across, up }: PlotProps & { across: Field; up: Field }) {
  const box = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(box);
  const [right, bottom] = [width - RIGHT, height - BOTTOM];
  const x = axisOf(across, choice.shown, [LEFT + INSET, right - INSET]);
  const y = axisOf(up, choice.shown, [bottom - INSET, TOP + INSET]);
  return (
    <div ref={box} class="fill">
      {width > 0 && (
        <svg class="canvas lineage-plot" role="img" aria-label={t.scatterPlot(across.title, up.title)}>
          {y.ticks.map(({ pixel, text }) => (
            <g key={text}>
              <path class="lineage-rule" d={`M${LEFT} ${pixel}H${right}`} />
              <text x={LEFT - 6} y={pixel}>
                {shorten(text, LABEL_LETTERS)}
              </text>
            </g>
          ))}
          {x.ticks.map(({ pixel, text }) => (
            <g key={text}>
              <path class="lineage-rule" d={`M${pixel} ${TOP}V${bottom}`} />
              <text class="lineage-below" x={pixel} y={bottom + BOTTOM / 2}>
                {shorten(text, LABEL_LETTERS)}
              </text>
            </g>
          ))}
          {choice.shown.map((run) => {
            const [cx, cy, name] = [x.place(across.of(run)), y.place(up.of(run)), nameOf(run.id)];
            const fill = `var(--${seriesStyle(choice.styleOf(run)).variable})`;
            const dot = {
              cx,
              cy,
              fill,
              r: hovered.value === name ? 8 : 5,
              onClick: () => navigate(linkTo(run.id)),
            };
            return cx === undefined || cy === undefined ? null : (
              <circle key={run.id} {...dot}>
                <title>{name}</title>
              </circle>
            );
          })}
        </svg>
      )}
    </div>
  );
}

export function Scatter(props: PlotProps) {
  const { fields } = props;
  const chosen = (name: string) => fields.find(({ key }) => key === param(name));
  const across = chosen("x") ?? fields[0];
  const up =
    chosen("y") ?? fields.find((field) => field.kind !== "hparam" && field !== across) ?? fields.at(-1);
  const options = fields.map(({ key, title }) => ({ value: key, label: title }));
  if (!across || !up) return null;
  const actions = (
    <span class="row lineage-axes">
      <Select ofNames label={t.x} value={across.key} options={options} onChange={(x) => setParams({ x })} />
      <Select ofNames label={t.y} value={up.key} options={options} onChange={(y) => setParams({ y })} />
    </span>
  );
  return (
    <Pane label={t.scatter} actions={actions} collapsible>
      <Plot {...props} across={across} up={up} />
    </Pane>
  );
}
