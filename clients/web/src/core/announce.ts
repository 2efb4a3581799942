import { signal } from "@preact/signals";

/** What the shell's live region holds. Screen readers speak each change. */
export const announcement = signal("");

export function announce(text: string): void {
  announcement.value = text;
}

const REMARK_MS = 2500;
let remarkTimer: number | undefined;

/** What the shell shows for a moment at the foot of the window. */
export const remarked = signal("");

export function remark(text: string): void {
  announce(text);
  remarked.value = text;
  clearTimeout(remarkTimer);
  remarkTimer = setTimeout(() => {
    remarked.value = "";
  }, REMARK_MS);
}
