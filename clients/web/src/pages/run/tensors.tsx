import { useCommands } from "@/core/commands";
import { formatCount, formatShape } from "@/core/format";
import { useResource } from "@/core/resource";
import { type Params, param, setParams } from "@/core/router";
import type { Run } from "@/pages/runs/store";
import { CommandButton, Select } from "@/ui/controls";
import { Async, Failure } from "@/ui/states";
import { cursorOf, type Place, placeAt, TensorView } from "@/views/tensor/view";
import { indexAt, type LoggedTensor, loadTensor, positionOf } from "./logged";
import { Properties } from "./parts";
import { queryOf, StepSlider, sampleAt, useSamples } from "./samples";
import { t } from "./strings";

const setPlace = (place: Place) => setParams({ ...place }, "replace");

function Viewer({ tensor }: { tensor: LoggedTensor }) {
  const { shape, values, summary, nonfinite } = tensor;
  const place = { slice: param("slice"), cell: param("cell"), transposed: !!param("transposed") };
  const nextFault = {
    title: t.nextFault,
    keys: ["x"],
    disabled: !nonfinite && t.allFinite,
    run() {
      let position = positionOf(cursorOf(place, shape), shape);
      do position = (position + 1) % values.length;
      while (Number.isFinite(values[position]));
      setPlace(placeAt(place, indexAt(position, shape), shape));
    },
  };
  useCommands(t.tensor, [nextFault]);
  const facts = {
    [t.shape]: formatShape(shape),
    [t.min]: summary?.min,
    [t.max]: summary?.max,
    [t.mean]: summary && Math.fround(summary.mean),
    [t.nonfinite]: formatCount(nonfinite),
  };
  return (
    <TensorView source={tensor} place={place} onPlace={setPlace}>
      <div class="stack padded run-side">
        <Properties of={facts} />
        <CommandButton command={nextFault}>{t.nextFault}</CommandButton>
      </div>
    </TensorView>
  );
}

function Values({ query }: { query: Params }) {
  const tensor = useResource((abort) => loadTensor(query, abort), [JSON.stringify(query)]);
  return <Async of={tensor}>{(loaded) => <Viewer tensor={loaded} />}</Async>;
}

export function Tensors({ run }: { run: Run }) {
  const tags = run.tags.tensor;
  const wanted = tags.find((name) => name === param("tag")) ?? tags[0] ?? "";
  const listed = useSamples(run, "tensor", wanted);
  const { tag = wanted, list = [] } = listed.data ?? {};
  const sample = sampleAt(list, param("step"));
  return (
    <div class="pane">
      <div class="toolbar">
        <Select
          ofNames
          label={t.tensor}
          value={wanted}
          options={tags.map((value) => ({ value, label: value }))}
          onChange={(chosen) => setParams({ tag: chosen, slice: "", cell: "" })}
        />
        {sample && (
          <StepSlider {...{ run, tag, list, sample }} onKey={(step) => setParams({ step }, "replace")} />
        )}
      </div>
      {listed.error && <Failure error={listed.error} onRetry={listed.reload} />}
      {sample && <Values query={queryOf(run, tag, sample)} />}
    </div>
  );
}
