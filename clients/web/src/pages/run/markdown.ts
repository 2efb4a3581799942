/** Finds Markdown's tables in a text. Their cells, and all the rest, stay as they were written. */

/** Text, or a table's rows with its heading first. */
export type Block = string | string[][];

function cellsOf(line: string): string[] {
  const inner = line
    .trim()
    .replace(/^\|/, "")
    .replace(/(?<!\\)\|$/, "");
  return inner.split(/(?<!\\)\|/).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

const isRule = (line = "") => line.includes("|") && cellsOf(line).every((cell) => /^:?-+:?$/.test(cell));

export function blocksOf(text: string): Block[] {
  const lines = text.split("\n");
  const blocks: Block[] = [];
  let [from, isCode] = [0, false];
  function endText(end: number) {
    const plain = lines.slice(from, end).join("\n");
    if (plain.trim()) blocks.push(plain);
  }
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    if (line.trimStart().startsWith("```")) isCode = !isCode;
    if (isCode || !line.includes("|") || !isRule(lines[at + 1])) continue;
    endText(at);
    const rows = [cellsOf(line)];
    for (from = at + 2; lines[from]?.includes("|"); from++) rows.push(cellsOf(lines[from] ?? ""));
    blocks.push(rows);
    at = from - 1;
  }
  if (!blocks.length) return [text];
  endText(lines.length);
  return blocks;
}
