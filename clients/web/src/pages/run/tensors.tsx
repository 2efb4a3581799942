import { useCommands } from "@/core/commands";
import { formatCount, formatShape } from "@/core/format";
import { useResource } from "@/core/resource";
import { numberParam, param, setParams } from "@/core/router";
import type { Run } from "@/pages/runs/store";
import { CommandButton, Select } from "@/ui/controls";
import { Async, Failure } from "@/ui/states";
import { cursorOf, type Place, placeAt, TensorView } from "@/views/tensor/view";
import { indexAt, type LoggedTensor, loadTensor, positionOf } from "./logged";
import { indexOfStep, Properties, StepSlider, useSteps } from "./parts";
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
    [t.mean]: summary?.mean,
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

function Values({ run, tag, step }: { run: string; tag: string; step: number }) {
  const tensor = useResource((abort) => loadTensor(run, tag, step, abort), [tag, step]);
  return <Async of={tensor}>{(loaded) => <Viewer tensor={loaded} />}</Async>;
}

export function Tensors({ run }: { run: Run }) {
  const tags = run.tags.tensor;
  const wanted = tags.find((name) => name === param("tag")) ?? tags[0] ?? "";
  const listed = useSteps(run, "tensor", wanted);
  const { tag = wanted, steps = [] } = listed.data ?? {};
  const index = indexOfStep(steps, numberParam("step", NaN));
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
        {index >= 0 && (
          <StepSlider
            tag={tag}
            steps={steps}
            index={index}
            onStep={(step) => setParams({ step }, "replace")}
          />
        )}
      </div>
      {listed.error && <Failure error={listed.error} onRetry={listed.reload} />}
      {index >= 0 && <Values run={run.id} tag={tag} step={steps[index] ?? 0} />}
    </div>
  );
}
