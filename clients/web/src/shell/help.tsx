import { letterKeys, listCommands } from "@/core/commands";
import { t } from "@/core/strings";
import { Checkbox } from "@/ui/controls";
import { Dialog } from "@/ui/overlays";

export function Help({ onClose }: { onClose(): void }) {
  const bound = [...listCommands(), { group: t.anywhere, title: t.backOut, keys: ["Esc"] }].filter(
    ({ keys }) => keys && !keys.includes("Escape"),
  );
  return (
    <Dialog title={t.help} width={720} onClose={onClose}>
      <div class="scroll padded stack" tabIndex={0}>
        <div class="help">
          {[...new Set(bound.map(({ group }) => group))].map((name) => (
            <section key={name}>
              <h3 class="muted">{name}</h3>
              {bound
                .filter(({ group }) => group === name)
                .map(({ title, keys }) => (
                  <p key={title} class="row">
                    <span class="grow">{title}</span>
                    {keys?.map((key) => (
                      <kbd key={key}>{key}</kbd>
                    ))}
                  </p>
                ))}
            </section>
          ))}
        </div>
        <div class="row">
          <Checkbox
            checked={letterKeys.value}
            onChange={(checked) => {
              letterKeys.value = checked;
            }}
          >
            {t.letterKeys}
          </Checkbox>
          <span class="muted">{t.letterKeysHint}</span>
        </div>
      </div>
    </Dialog>
  );
}
