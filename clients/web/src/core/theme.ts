import { computed, signal } from "@preact/signals";
import { stored } from "./storage";

export const themeChoice = stored<"system" | "light" | "dark">("theme", "system");

const systemQuery = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(systemQuery.matches);
systemQuery.addEventListener("change", () => {
  systemIsDark.value = systemQuery.matches;
});

export const theme = computed(() => {
  if (themeChoice.value !== "system") return themeChoice.value;
  return systemIsDark.value ? "dark" : "light";
});

/** Switching to the theme that the system has goes back to following the system. */
export function toggleTheme(): void {
  const wantDark = theme.value === "light";
  if (wantDark === systemIsDark.value) themeChoice.value = "system";
  else themeChoice.value = wantDark ? "dark" : "light";
}

const variables = new Map<string, string>();
theme.subscribe((name) => {
  document.documentElement.dataset.theme = name;
  variables.clear();
});

/** A variable of ui/theme.css, without its dashes, for drawing on a canvas. */
export function cssValue(name: string): string {
  const value =
    variables.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  variables.set(name, value);
  return value;
}

const SERIES_COLORS = 10;
const DASHES = [[], [7, 3], [2, 3], [9, 3, 2, 3]];

/** The CSS variable and dash pattern of the nth curve. Neighbours differ in both. */
export function seriesStyle(index: number): { variable: string; dash: number[] } {
  return { variable: `series-${index % SERIES_COLORS}`, dash: DASHES[index % DASHES.length] ?? [] };
}
