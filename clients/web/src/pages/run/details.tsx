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
  // Only what was edited is sent, since someone else may have changed the rest.
  const [edits, setEdits] = useState<{ tag?: number; remark?: string }>({});
  const { tag = run.tag, remark = run.remark } = edits;
  const [error, setError] = useState<Error>();
  function save(event: Event) {
    event.preventDefault();
    putJson("api/v1/runs/notes", { run: run.id, ...edits }).then(onSaved, setError);
  }
  return (
    <div class="stack">
      <form class="row" onSubmit={save}>
        <Select
          label={t.tag}
          value={tag}
          options={TAGS}
          onChange={(chosen) => setEdits({ ...edits, tag: chosen })}
        />
        <input
          class="grow"
          aria-label={t.remark}
          placeholder={t.remark}
          maxLength={LONGEST_REMARK}
          value={remark}
          onInput={({ currentTarget }) => setEdits({ ...edits, remark: currentTarget.value })}
        />
        <Button kind="primary" submit>
          {t.save}
        </Button>
      </form>
      {error && (
        <p class="danger" role="alert">
          {error.message}
        </p>
      )}
      <Properties
        of={{
          [t.folder]: run.title && run.id,
          [t.created]: formatTime(run.created),
          [t.updated]: formatTime(run.updated),
          ...run.hparams,
          ...run.metrics,
        }}
      />
    </div>
  );
}
