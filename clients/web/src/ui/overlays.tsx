import type { ComponentChildren, RefObject } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp } from "@/core/format";
import { t } from "@/core/strings";
import { Button, type ButtonProps } from "./controls";

interface DialogProps {
  title: string;
  width?: number;
  /** Without it the dialog cannot be dismissed. */
  onClose?(): void;
  children: ComponentChildren;
}

/** Modal for as long as it is rendered. The focus starts on `[data-focus]`, and goes back afterwards. */
export function Dialog({ title, width = 460, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("[data-focus]")?.focus();
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      style={{ "--width": `${width}px` }}
      onClose={({ currentTarget }) =>
        currentTarget.isConnected && (onClose ? onClose() : currentTarget.showModal())
      }
      onPointerDown={({ target }) => target === dialog.current && onClose?.()}
    >
      <header class="row">
        <h2 class="grow">{title}</h2>
        {onClose && <Button kind="quiet" icon="close" title={t.close} onClick={onClose} />}
      </header>
      {children}
    </dialog>
  );
}

const GAP = 4;

/** A button, and a panel under it that closes on Esc or a click elsewhere. */
export function Popover({
  button,
  opener,
  children,
}: {
  button: ButtonProps;
  /** It is given a function that opens the panel, for a key. */
  opener?: RefObject<(() => void) | undefined>;
  children(close: () => void): ComponentChildren;
}) {
  const id = useId();
  const panel = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(false);
  if (opener) opener.current = () => (panel.current?.previousElementSibling as HTMLElement | null)?.click();
  useLayoutEffect(() => {
    if (open) panel.current?.querySelector<HTMLElement>("[data-focus]")?.focus();
  }, [open]);
  function place() {
    const element = panel.current;
    const anchor = element?.previousElementSibling?.getBoundingClientRect();
    if (!element || !anchor) return;
    const above = anchor.top > 2 * (innerHeight - anchor.bottom);
    Object.assign(element.style, {
      left: `${clamp(anchor.left, GAP, innerWidth - element.offsetWidth - GAP)}px`,
      top: above ? "auto" : `${anchor.bottom + GAP}px`,
      bottom: above ? `${innerHeight - anchor.top + GAP}px` : "auto",
      maxHeight: `${(above ? anchor.top : innerHeight - anchor.bottom) - 2 * GAP}px`,
    });
  }
  useLayoutEffect(() => {
    if (!open) return undefined;
    place();
    addEventListener("resize", place);
    return () => removeEventListener("resize", place);
  });
  return (
    <>
      <Button {...button} popoverTarget={id} />
      <div
        ref={panel}
        id={id}
        class="popover"
        popover="auto"
        onToggle={({ newState }) => setOpen(newState === "open")}
      >
        {open && children(() => panel.current?.hidePopover())}
      </div>
    </>
  );
}

interface ConfirmProps {
  title: string;
  /** The words on the button that does it. */
  action: string;
  onConfirm(): void;
  onClose(): void;
  children: ComponentChildren;
}

/** Asks before something that cannot be undone. */
export function Confirm({ title, action, onConfirm, onClose, children }: ConfirmProps) {
  function confirm() {
    onClose();
    onConfirm();
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <div class="stack padded">
        <p>{children}</p>
        <div class="row">
          <span class="grow" />
          <Button onClick={onClose}>{t.cancel}</Button>
          <Button kind="destructive" onClick={confirm}>
            {action}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
