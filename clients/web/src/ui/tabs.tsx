import { type ChoiceProps, classes } from "./controls";

const MOVES: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

/** A tab with a `disabled` reason is dimmed but still opens, so that its pane can say what to do. */
export function Tabs<T>({ label, value, options, onChange }: ChoiceProps<T>) {
  function onKeyDown(event: KeyboardEvent & { currentTarget: HTMLElement }) {
    const move = MOVES[event.key];
    if (!move) return;
    const index = (options.findIndex((tab) => tab.value === value) + move + options.length) % options.length;
    const tab = event.currentTarget.children[index] as HTMLElement;
    tab.focus();
    tab.click();
  }
  return (
    <div class="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
      {options.map((tab) => (
        <button
          key={tab.value}
          type="button"
          role="tab"
          class={classes("tab", !!tab.disabled && "dimmed")}
          title={tab.disabled || undefined}
          aria-selected={tab.value === value}
          tabIndex={tab.value === value ? 0 : -1}
          onClick={() => onChange(tab.value)}
        >
          {tab.label}
        </button>
      ))}
    </div>
  );
}
