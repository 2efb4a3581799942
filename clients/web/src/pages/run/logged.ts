/** A logged tensor. It is fetched whole, and sliced here. */
import { getBytes } from "@/core/api";
import type { Params } from "@/core/router";
import type { Slice } from "@/views/tensor/plane";
import type { TensorSource } from "@/views/tensor/source";

export interface LoggedTensor extends TensorSource {
  values: Float32Array;
  /** Of the finite values; undefined with none. */
  summary: { min: number; max: number; mean: number } | undefined;
  nonfinite: number;
}

const stridesOf = (shape: readonly number[]) =>
  shape.map((_, axis) => shape.slice(axis + 1).reduce((a, b) => a * b, 1));

export const positionOf = (index: readonly number[], shape: readonly number[]): number =>
  stridesOf(shape).reduce((sum, stride, axis) => sum + stride * (index[axis] ?? 0), 0);

export const indexAt = (position: number, shape: readonly number[]): number[] =>
  stridesOf(shape).map((stride, axis) => Math.floor(position / stride) % (shape[axis] ?? 1));

/** Each block's NaN if it has one, or else its value of the largest magnitude. */
function reduce(values: Float32Array, shape: readonly number[], slice: Slice, blocks: readonly number[]) {
  const strides = stridesOf(shape);
  const origin = positionOf(
    slice.map((item) => (typeof item === "number" ? item : item.start)),
    shape,
  );
  const single = { count: 1, stride: 0, block: 1 };
  const [rows = single, columns = single] = slice
    .flatMap((item, axis) =>
      typeof item === "number" ? [] : { count: item.count, stride: item.step * (strides[axis] ?? 0) },
    )
    .map((run, at) => ({ ...run, block: blocks[at] ?? 1 }));
  const width = Math.ceil(columns.count / columns.block);
  const tile = new Float32Array(Math.ceil(rows.count / rows.block) * width);
  for (let row = 0; row < rows.count; row++) {
    for (let column = 0; column < columns.count; column++) {
      const value = values[origin + row * rows.stride + column * columns.stride] ?? 0;
      const at = Math.floor(row / rows.block) * width + Math.floor(column / columns.block);
      if (Number.isNaN(value) || Math.abs(value) >= Math.abs(tile[at] ?? 0)) tile[at] = value;
    }
  }
  return tile;
}

export async function loadTensor(query: Params, abort: AbortSignal): Promise<LoggedTensor> {
  const { headers, bytes } = await getBytes("api/v1/runs/tensor", query, abort);
  const shape: number[] = JSON.parse(headers.get("Stepscope-Dims") ?? "[]");
  const values = new Float32Array(bytes);
  let [min, max, sum, finite] = [Infinity, -Infinity, 0, 0];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    min = Math.min(min, value);
    max = Math.max(max, value);
    sum += value;
    finite++;
  }
  return {
    shape,
    values,
    summary: finite ? { min, max, mean: sum / finite } : undefined,
    nonfinite: values.length - finite,
    magnitude: finite ? Math.max(max, -min) : 0,
    cells: async (slice) => Array.from(reduce(values, shape, slice, []), String),
    isSingle: true,
    tile: async (slice, blocks) => reduce(values, shape, slice, blocks),
  };
}
