import { signal } from "@preact/signals";

/** What the shell's live region holds. Screen readers speak each change. */
export const announcement = signal("");

export function announce(text: string): void {
  announcement.value = text;
}
