/** The exact values of the part of a plane that is in sight. */
import { type Resource, useResource } from "@/core/resource";
import { type Area, type Cell, contains, type Plane, sliceOf } from "./plane";
import type { TensorSource } from "./source";

/** Cells are fetched in blocks of this many each way, so that most moves need no request. */
const BLOCK = 32;

/** The exact text of a cell, if it has been fetched. */
export type CellReader = (cell: Cell) => string | undefined;

function blocksAround(plane: Plane, { row, column, rows, columns }: Area): Area {
  const [top, left] = [row - (row % BLOCK), column - (column % BLOCK)];
  return {
    row: top,
    column: left,
    rows: Math.min(plane.rows - top, BLOCK * Math.ceil((row + rows - top) / BLOCK)),
    columns: Math.min(plane.columns - left, BLOCK * Math.ceil((column + columns - left) / BLOCK)),
  };
}

/** With no area, nothing is fetched. */
export function useCells(source: TensorSource, plane: Plane, wanted: Area | undefined): Resource<CellReader> {
  const area = wanted && blocksAround(plane, wanted);
  return useResource(
    !!area &&
      !source.frozen &&
      (async (abort): Promise<CellReader> => {
        const texts = await source.cells(sliceOf(plane, area), abort);
        return (cell) => {
          if (!contains(area, cell)) return undefined;
          const [down, across] = [cell.row - area.row, cell.column - area.column];
          return texts[
            plane.rowAxis > plane.columnAxis ? across * area.rows + down : down * area.columns + across
          ];
        };
      }),
    [source, plane, Object.values(area ?? {}).join()],
  );
}
