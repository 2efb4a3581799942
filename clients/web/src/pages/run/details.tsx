/** A run's lineage, and the tag and remark that the user can give it. */
import { useState } from "preact/hooks";
import { putJson } from "@/core/api";
import { formatTime } from "@/core/format";
import type { Run } from "@/pages/runs/store";
import { Button, Select } from "@/ui/controls";
import { Properties } from "./parts";
import { t } from "./strings";

const TAGS = Array.from({ length: 11 }, (_, value) => ({ value, label: value ? `${value}` : t.noTag }));
const LONGEST_REMARK = 128;

export function Details({ run, onSaved }: { run: Run; onSaved(): void }) {
  const [tag, setTag] = useState(run.tag);
  const [remark, setRemark] = useState(run.remark);
  const [error, setError] = useState<Error>();
  function save(event: Event) {
    event.preventDefault();
    putJson("api/v1/runs/notes", { run: run.id, tag, remark }).then(onSaved, setError);
  }
  return (
    <div class="stack">
      <Properties
        of={{
          [t.created]: formatTime(run.created),
          [t.updated]: formatTime(run.updated),
          ...run.hparams,
          ...run.metrics,
        }}
      />
      {run.has_lineage ? (
        <form class="row" onSubmit={save}>
          <Select label={t.tag} value={tag} options={TAGS} onChange={setTag} />
          <input
            class="grow"
            aria-label={t.remark}
            placeholder={t.remark}
            maxLength={LONGEST_REMARK}
            value={remark}
            onInput={({ currentTarget }) => setRemark(currentTarget.value)}
          />
          <Button kind="primary" submit>
            {t.save}
          </Button>
        </form>
      ) : (
        <p class="muted">{t.needsLineage}</p>
      )}
      {error && (
        <p class="danger" role="alert">
          {error.message}
        </p>
      )}
    </div>
  );
}
