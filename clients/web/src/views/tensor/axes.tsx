/** The controls that choose a plane. */
import type { RefObject } from "preact";
import { useId, useState } from "preact/hooks";
import { announce } from "@/core/announce";
import { Select } from "@/ui/controls";
import { type Plane, type Slice, whole } from "./plane";
import { t } from "./strings";

interface EntryProps {
  label: string;
  hint?: string;
  value: string;
  field?: RefObject<HTMLInputElement | null>;
  /** It throws an error to refuse the text. */
  onEnter(text: string): void;
  /** The text was taken, and the focus needs somewhere to go. */
  onDone(): void;
}

/** A text field that takes effect on Enter, and says beside itself what is wrong. */
export function Entry({ label, hint, value, field, onEnter, onDone }: EntryProps) {
  const id = useId();
  const [draft, setDraft] = useState<{ text: string; fault?: string }>();
  const text = draft?.text ?? value;
  function onKeyDown({ key, currentTarget }: KeyboardEvent & { currentTarget: HTMLInputElement }) {
    if (key !== "Enter") return;
    try {
      onEnter(currentTarget.value);
      currentTarget.blur();
      onDone();
    } catch (error) {
      setDraft({ text, fault: (error as Error).message });
      announce((error as Error).message);
    }
  }
  return (
    <span class="field">
      <label class="muted" for={id}>
        {label}
      </label>
      <input
        ref={field}
        id={id}
        class="mono"
        title={hint}
        autocomplete="off"
        spellcheck={false}
        style={{ width: `${Math.max(7, text.length) + 3}ch` }}
        aria-invalid={!!draft?.fault}
        value={text}
        onInput={({ currentTarget }) => setDraft({ text: currentTarget.value })}
        onBlur={() => setDraft(undefined)}
        onKeyDown={onKeyDown}
      />
      {draft?.fault && <span class="danger">{draft.fault}</span>}
    </span>
  );
}

interface AxesProps {
  shape: readonly number[];
  plane: Plane;
  /** The cursor, which the axes that are not shown keep to. */
  index: readonly number[];
  onChange(slice: Slice, transposed: boolean): void;
}

/** For a tensor of over two axes: which two are shown, and a slider for each of the rest. */
export function Axes({ shape, plane, index, onChange }: AxesProps) {
  const { slice, rowAxis, columnAxis } = plane;
  const options = shape.map((size, axis) => ({ value: axis, label: t.sizedAxis(axis, size) }));
  const show = (rows: number, columns: number) =>
    onChange(
      shape.map((size, axis) => (axis === rows || axis === columns ? whole(size) : (index[axis] ?? 0))),
      rows > columns,
    );
  return (
    <>
      <Select
        label={t.rows}
        value={rowAxis}
        options={options}
        onChange={(axis) => show(axis, axis === columnAxis ? rowAxis : columnAxis)}
      />
      <Select
        label={t.columns}
        value={columnAxis}
        options={options}
        onChange={(axis) => show(axis === rowAxis ? columnAxis : rowAxis, axis)}
      />
      {slice.map(
        (item, axis) =>
          typeof item === "number" &&
          shape[axis] !== 1 && (
            <label key={axis} class="field">
              <span class="muted">{t.axis(axis)}</span>
              <input
                type="range"
                aria-label={t.axis(axis)}
                max={(shape[axis] ?? 1) - 1}
                value={item}
                onInput={({ currentTarget }) =>
                  onChange(slice.with(axis, currentTarget.valueAsNumber), rowAxis > columnAxis)
                }
              />
              {item}
            </label>
          ),
      )}
    </>
  );
}
