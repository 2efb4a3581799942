import { useMemo, useState } from "preact/hooks";
import { type Command, listCommands } from "@/core/commands";
import { t } from "@/core/strings";
import { moveCursor, VirtualList } from "@/ui/list";
import { Dialog } from "@/ui/overlays";
import { Empty } from "@/ui/states";

const LIST = "palette";

export function Palette({ onClose }: { onClose(): void }) {
  const commands = useMemo(() => listCommands().filter(({ title }) => title !== t.commands), []);
  const [text, setText] = useState("");
  const [cursor, setCursor] = useState(0);
  const words = text.toLowerCase().split(" ");
  const found = commands.filter(({ title }) => words.every((word) => title.toLowerCase().includes(word)));

  function pick(command: Command | undefined) {
    if (!command || command.disabled) return;
    onClose();
    setTimeout(command.run); // once the dialog has handed the focus back
  }

  function onKeyDown(event: KeyboardEvent) {
    const to = moveCursor(event.key, cursor, found.length);
    if (to !== undefined) setCursor(to);
    else if (event.key === "Enter") pick(found[cursor]);
    else return;
    event.preventDefault();
  }

  return (
    <Dialog title={t.commands} width={560} onClose={onClose}>
      <div class="stack padded">
        <input
          data-focus
          role="combobox"
          aria-label={t.findCommand}
          aria-expanded={found.length > 0}
          aria-controls={LIST}
          aria-activedescendant={found.length ? `${LIST}-${cursor}` : undefined}
          placeholder={t.findCommand}
          value={text}
          onInput={(event) => {
            setText(event.currentTarget.value);
            setCursor(0);
          }}
          onKeyDown={onKeyDown}
        />
      </div>
      <div class="palette">
        {found.length ? (
          <VirtualList
            id={LIST}
            label={t.commands}
            items={found}
            rowHeight={32}
            selected={cursor}
            cursor={cursor}
            rowAttributes={({ disabled }) => ({ "aria-disabled": !!disabled })}
            onPick={(command) => pick(command)}
          >
            {({ title, disabled, keys }) => (
              <>
                <span class={disabled ? "muted" : ""}>{title}</span>
                <span class="grow clip muted">{disabled && `· ${disabled}`}</span>
                {keys?.map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </>
            )}
          </VirtualList>
        ) : (
          <Empty title={t.noCommand} />
        )}
      </div>
    </Dialog>
  );
}
