import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { param, setParams } from "@/core/router";
import { Button, SearchField } from "@/ui/controls";
import { Empty } from "@/ui/states";
import { hasWords } from "./fields";
import { t } from "./strings";

const PAGE = 48;

export const matchingTags = (tags: readonly string[]): string[] =>
  tags.filter((tag) => hasWords(tag, param("tags")));

export function TagFilter({ primary }: { primary?: boolean }) {
  return (
    <SearchField
      primary={primary}
      label={t.filterTags}
      value={param("tags")}
      onInput={(tags) => setParams({ tags }, "replace")}
    />
  );
}

/** A card for each tag, some dozens at a time. */
export function Cards({
  tags,
  children,
}: {
  tags: readonly string[];
  children(tag: string): ComponentChildren;
}) {
  const [count, setCount] = useState(PAGE);
  if (!tags.length) return <Empty icon="search" title={t.noTag} />;
  return (
    <div class="scroll runs-cards" tabIndex={0}>
      {tags.slice(0, count).map(children)}
      {tags.length > count && (
        <Button onClick={() => setCount(count + PAGE)}>{t.more(Math.min(PAGE, tags.length - count))}</Button>
      )}
    </div>
  );
}
