/** A page of samples, each with its predictions and the pictures that explain one of them. */
import { useState } from "preact/hooks";
import { postJson } from "@/core/api";
import { formatNumber, type WireNumber } from "@/core/format";
import { useResource } from "@/core/resource";
import { numberParam, type Params, param, setParams } from "@/core/router";
import { Badge, Button, Checkbox, Select } from "@/ui/controls";
import { Dialog } from "@/ui/overlays";
import { Async, Empty } from "@/ui/states";
import { EXPLAINER, type Job } from "./job";
import { t } from "./strings";

export type Kind = "saliency" | "hoc";

interface Inference {
  label: string;
  confidence: WireNumber;
  confidence_sd?: WireNumber;
  prediction_type: "TP" | "FN" | "FP" | null;
  saliency_maps: { explainer: string; overlay: string }[];
  /** An object where the saliency route has none. */
  hoc_layers: { confidence: WireNumber; outcome: string }[];
}

interface Sample {
  id: number;
  image: string;
  inferences: Inference[];
}

const PER_PAGE = 12;

/** The server's URLs start from its own prefix, which a proxy may have changed. */
const relative = (url: string) => url.slice(url.indexOf(EXPLAINER));
const percent = (share: WireNumber) => `${formatNumber(100 * Number(share), 3)}%`;
const optionsOf = (words: Record<string, string>) =>
  Object.entries(words).map(([value, label]) => ({ value, label }));
const setFilter = (changes: Params) => setParams({ ...changes, page: "" });

function Picture({
  caption,
  alt = "",
  url,
  under,
}: {
  caption: string;
  alt?: string;
  url: string;
  under?: string | false;
}) {
  const [isEnlarged, enlarge] = useState(false);
  const layers = (
    <>
      {under && <img src={relative(under)} alt="" loading="lazy" />}
      <img src={relative(url)} alt={alt} loading="lazy" />
    </>
  );
  return (
    <figure class="explanations-picture">
      <button type="button" title={t.enlarge(caption)} onClick={() => enlarge(true)}>
        {layers}
      </button>
      <figcaption class="clip muted">{caption}</figcaption>
      {isEnlarged && (
        <Dialog title={alt || caption} width={760} onClose={() => enlarge(false)}>
          <div class="explanations-enlarged">{layers}</div>
        </Dialog>
      )}
    </figure>
  );
}

function Prediction({
  inference,
  pressed,
  onClick,
}: {
  inference: Inference;
  pressed: boolean;
  onClick(): void;
}) {
  const { label, confidence, confidence_sd: deviation, prediction_type: outcome } = inference;
  return (
    <Button kind="quiet" pressed={pressed} onClick={onClick}>
      <span class="clip grow">{label}</span>
      {percent(confidence) + (deviation === undefined ? "" : ` ± ${percent(deviation)}`)}
      {outcome && (
        <Badge tone={outcome === "TP" ? "good" : "danger"} title={t.outcomes[outcome]}>
          {outcome}
        </Badge>
      )}
    </Button>
  );
}

function SampleCard({ sample: { id, image, inferences }, kind }: { sample: Sample; kind: Kind }) {
  const [label, choose] = useState(param("label"));
  const shown = inferences.find((inference) => inference.label === label) ?? inferences[0];
  return (
    <section class="card explanations-sample" aria-label={t.sample(id)}>
      <div class="explanations-labels">
        <h2>{t.sample(id)}</h2>
        {inferences.map((inference) => (
          <Prediction
            key={inference.label}
            inference={inference}
            pressed={inference === shown}
            onClick={() => choose(inference.label)}
          />
        ))}
      </div>
      <div class="explanations-pictures">
        <Picture caption={t.original} alt={t.sample(id)} url={image} />
        {kind === "saliency"
          ? shown?.saliency_maps.map(({ explainer, overlay }) => (
              <Picture
                key={explainer}
                caption={explainer}
                alt={t.saliency(explainer, shown.label)}
                url={overlay}
                under={!param("bare") && image}
              />
            ))
          : shown?.hoc_layers.map(({ confidence, outcome }, index) => (
              <Picture key={outcome} caption={t.layer(index + 1, percent(confidence))} url={outcome} />
            ))}
      </div>
    </section>
  );
}

function Pager({ page, count }: { page: number; count: number }) {
  const end = Math.min((page + 1) * PER_PAGE, count);
  return (
    <span class="row">
      <span class="muted">{t.range(Math.min(page * PER_PAGE + 1, end), end, count)}</span>
      <Button
        icon="left"
        title={t.previous}
        disabled={!page && t.noPage}
        onClick={() => setParams({ page: page - 1 || "" })}
      />
      <Button
        icon="right"
        title={t.next}
        disabled={end === count && t.noPage}
        onClick={() => setParams({ page: page + 1 })}
      />
    </span>
  );
}

export function Samples({ job, kind }: { job: Job; kind: Kind }) {
  const [label, outcome, order] = [param("label"), param("outcome"), param("order")];
  const page = Math.max(0, Math.floor(numberParam("page", 0)));
  const [sorted_name, sorted_type] = order.split(" ");
  const body = {
    train_id: job.train_id,
    limit: PER_PAGE,
    offset: page,
    labels: label ? [label] : [],
    prediction_types: outcome ? [outcome] : [],
    same_inference: true,
    sorted_name,
    sorted_type,
  };
  const found = useResource(
    (abort) => postJson<{ count: number; samples: Sample[] }>(`${EXPLAINER}/${kind}`, body, abort),
    [JSON.stringify(body), job.status],
  );
  const labels = job.classes.map((each) => ({
    value: each.label,
    label: t.labelWithCount(each.label, kind === "hoc" ? each.hoc_sample_count : each.sample_count),
  }));
  const orders = optionsOf(t.orders).filter(
    ({ value }) => job.uncertainty.enabled || !value.startsWith("uncertainty"),
  );
  return (
    <>
      <div class="toolbar">
        <Select
          label={t.label}
          value={label}
          options={[{ value: "", label: t.everyLabel }, ...labels]}
          onChange={(value) => setFilter({ label: value })}
        />
        <Select
          label={t.outcome}
          value={outcome}
          options={optionsOf(t.outcomes)}
          onChange={(value) => setFilter({ outcome: value })}
        />
        <Select
          label={t.order}
          value={order}
          options={orders}
          onChange={(value) => setFilter({ order: value })}
        />
        {kind === "saliency" && (
          <Checkbox checked={!param("bare")} onChange={(over) => setParams({ bare: !over })}>
            {t.overImage}
          </Checkbox>
        )}
        <span class="grow" />
        <Pager page={page} count={found.data?.count ?? 0} />
      </div>
      <Async of={found}>
        {({ samples }) =>
          samples.length ? (
            <div key={page} class="scroll explanations-samples" tabIndex={0}>
              {samples.map((sample) => (
                <SampleCard key={`${sample.id} ${label}`} sample={sample} kind={kind} />
              ))}
            </div>
          ) : (
            <Empty icon="image" title={t.noSamples}>
              {t.noSamplesHint}
            </Empty>
          )
        }
      </Async>
    </>
  );
}
