/** Which of a heat map's NaN and infinities get a mark. All of them have their colour. */
import type { Size } from "@/ui/measure";

export interface Mark {
  value: number;
  x: number;
  y: number;
}

/** Marks move apart until they hide at most this share of the map. */
const MOST_COVERED = 0.12;
const SPREADS = [1, 2, 3];

function keepApart(marks: readonly Mark[], pitch: number): Mark[] {
  const kept = new Map<string, Mark>();
  for (const mark of marks) {
    const [column, row] = [Math.floor(mark.x / pitch), Math.floor(mark.y / pitch)];
    const isCrowded = [-1, 0, 1].some((across) =>
      [-1, 0, 1].some((down) => {
        const other = kept.get(`${column + across},${row + down}`);
        return other && Math.abs(other.x - mark.x) < pitch && Math.abs(other.y - mark.y) < pitch;
      }),
    );
    if (!isCrowded) kept.set(`${column},${row}`, mark);
  }
  return [...kept.values()];
}

/** The rarest kind is placed first, so that one NaN among many infinities is seen. */
export function spaceOut(marks: readonly Mark[], { width, height }: Size, pitch: number): Mark[] {
  const byRarity = [NaN, Infinity, -Infinity]
    .map((kind) => marks.filter(({ value }) => Object.is(value, kind)))
    .sort((a, b) => a.length - b.length)
    .flat();
  let kept: Mark[] = [];
  for (const spread of SPREADS) {
    kept = keepApart(byRarity, spread * pitch);
    if (kept.length * pitch ** 2 <= MOST_COVERED * width * height) break;
  }
  return kept;
}
