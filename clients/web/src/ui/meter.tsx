export const percentOf = (part: number, whole: number) =>
  `${whole > 0 ? (100 * Math.max(part, 0)) / whole : 0}%`;

/** A figure beside a bar of its size. */
export function Meter({ value, of, text }: { value: number; of: number; text: string }) {
  return (
    <span class="meter">
      <span class="meter-track">
        <span style={{ width: percentOf(value, of) }} />
      </span>
      <span>{text}</span>
    </span>
  );
}
