/** Strokes on a 16 by 16 grid. */
const PATHS = {
  alert: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
  arrowDown: "M8 3v10M4 9l4 4 4-4",
  arrowUp: "M8 13V3M4 7l4-4 4 4",
  chart: "M2 2v12h12M4.5 10l3-4 2.5 2.5L14 4",
  check: "m3 8.5 3.5 3.5L13 4.5",
  close: "m4 4 8 8M12 4l-8 8",
  columns: "M2 3h12v10H2zM6 3v10M10 3v10",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  down: "m4 6 4 4 4-4",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8zM8 6.3a1.7 1.7 0 1 0 .01 0",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  folder: "M2 3.5h4l1.5 2H14v7H2z",
  graph: "M5.5 2h5v3.5h-5zM1.5 10.5h5V14h-5zM9.5 10.5h5V14h-5zM8 5.5V8M4 10.5V8h8v2.5",
  grid: "M2.5 2.5h11v11h-11zM2.5 8h11M8 2.5v11",
  help: "M8 1.5a6.5 6.5 0 1 0 .01 0M6.2 6.3C6.3 4 10 4.2 9.8 6.4 9.7 7.7 8 7.7 8 9.2M8 11.4v.1",
  image: "M2 3h12v10H2zM2 11l4-4 3 3 2-1.5 3 2.5M10.5 5.8v.1",
  info: "M8 1.5a6.5 6.5 0 1 0 .01 0M8 7.5V11M8 5v.1",
  left: "m10 4-4 4 4 4",
  logo: "M2 3.5h4V8h4v4.5h4",
  minus: "M3 8h10",
  moon: "M13.5 9.5A6 6 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  next: "M2 8h7.5M6.5 4.5 10 8l-3.5 3.5M13 7a1 1 0 1 0 .01 0",
  pause: "M5.5 3v10M10.5 3v10",
  pin: "M5.5 2h5M6.5 2v4L4 9.5h8L9.5 6V2M8 9.5V14",
  play: "M4.5 2.8v10.4L13 8z",
  plus: "M3 8h10M8 3v10",
  refresh: "M13.2 9.5A5.4 5.4 0 1 1 12.5 5M13 2v3.3H9.7",
  right: "m6 4 4 4-4 4",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0M10.5 10.5 14 14",
  step: "M3.5 3.2v9.6L10 8zM12.5 3v10",
  stop: "M3.5 3.5h9v9h-9z",
  swap: "M3 5.5h10L10.5 3M13 10.5H3L5.5 13",
  sun: "M8 5.2a2.8 2.8 0 1 0 .01 0M8 1v1.5M8 13.5V15M1 8h1.5M13.5 8H15M3 3l1 1M12 12l1 1M3 13l1-1M12 4l1-1",
  target: "M8 3.5a4.5 4.5 0 1 0 .01 0M8 1v4M8 11v4M1 8h4M11 8h4",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  up: "m4 10 4-4 4 4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
