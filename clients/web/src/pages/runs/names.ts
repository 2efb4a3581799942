const LONG = 28;

/** Each word with the sign that ends it. */
const wordsOf = (name: string): string[] => name.match(/[^/_, ]+[/_, ]*|[/_, ]+/g) ?? [];

/** Of names that have as many words as each other. A bare number keeps the word before it, as in `lr_0.1`. */
function shortenAlike(names: readonly string[]): string[] {
  const rows = names.map(wordsOf);
  const [first = []] = rows;
  const differs = (at: number) => rows.some((row) => row[at] !== first[at]);
  const namesNumber = (at: number) => /^[a-z].*_$/i.test(first[at] ?? "") && /^\d/.test(first[at + 1] ?? "");
  const kept = first.map((_, at) => differs(at) || (differs(at + 1) && namesNumber(at)));
  return rows.map((row) =>
    row.map((word, at) => (kept[at] ? word : at === 0 || kept[at - 1] ? "…" : "")).join(""),
  );
}

/** Long names without the words that they share with others like them. What is not in the map stays whole. */
export function shortNames(names: readonly string[]): Map<string, string> {
  const kinds = new Map<number, string[]>();
  for (const name of names) {
    const count = wordsOf(name).length;
    kinds
      .set(count, kinds.get(count) ?? [])
      .get(count)
      ?.push(name);
  }
  const taken = new Set(names);
  const short = new Map<string, string>();
  for (const alike of kinds.values()) {
    if (alike.length < 2 || alike.every((name) => name.length <= LONG)) continue;
    for (const [index, text] of shortenAlike(alike).entries()) {
      if (!taken.has(text)) short.set(alike[index] ?? "", text);
      taken.add(text);
    }
  }
  return short;
}
