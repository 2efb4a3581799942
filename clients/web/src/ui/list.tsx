import type { ComponentChildren, HTMLAttributes } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp } from "@/core/format";
import { classes } from "./controls";
import { useVisibleRows } from "./measure";

/** Where an arrow key takes a cursor, or undefined for another key. */
export function moveCursor(key: string, at: number, count: number, page = 10): number | undefined {
  const moves: Record<string, number> = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
  const move = moves[key];
  return move && clamp(at + move, 0, count - 1);
}

interface ListProps<T> {
  label: string;
  items: readonly T[];
  rowHeight?: number;
  /** The index of the selected item, or -1. It is scrolled into sight when it changes. */
  selected: number;
  /** For a list that a text field steers: the field owns the cursor. */
  cursor?: number;
  onCursor?(index: number): void;
  /** Rows have the ids `ID-INDEX`. */
  id?: string;
  tree?: boolean;
  rowAttributes?(item: T): Pick<HTMLAttributes, "aria-level" | "aria-expanded" | "aria-disabled" | "title">;
  /** A click, Enter or Space. */
  onPick(item: T): void;
  /** Any other key. It may give a new place for the cursor. */
  onKey?(key: string, item: T, index: number): number | undefined;
  /** The last item has come into sight. */
  onEnd?(): void;
  children(item: T, index: number): ComponentChildren;
}

/** A list box or tree of any length: only the rows in sight exist. */
export function VirtualList<T>(props: ListProps<T>) {
  const { items, rowHeight = 26, selected, tree } = props;
  const ownId = useId();
  const id = props.id ?? ownId;
  const scroller = useRef<HTMLDivElement>(null);
  const { first, end, inSight, onScroll } = useVisibleRows(scroller, items.length, rowHeight);
  const [ownCursor, setCursor] = useState(0);
  const cursor = Math.min(props.cursor ?? ownCursor, items.length - 1);

  function reveal(index: number) {
    const element = scroller.current;
    if (!element || index < 0) return;
    const top = index * rowHeight;
    const nearest = clamp(element.scrollTop, top + rowHeight - element.clientHeight, top);
    const isFar = Math.abs(nearest - element.scrollTop) > rowHeight;
    element.scrollTop = isFar ? top - rowHeight * Math.floor(element.clientHeight / rowHeight / 2) : nearest;
    setCursor(index);
    onScroll();
  }
  useLayoutEffect(() => reveal(props.cursor ?? selected), [props.cursor, selected]);
  useLayoutEffect(() => {
    if (end === items.length) props.onEnd?.();
  }, [end, items.length]);

  function onKeyDown(event: KeyboardEvent) {
    const { key } = event;
    const item = items[cursor];
    if (item === undefined) return;
    const picks = key === "Enter" || key === " ";
    const ends: Record<string, number> = { Home: 0, End: items.length - 1 };
    const to =
      ends[key] ?? moveCursor(key, cursor, items.length, inSight) ?? props.onKey?.(key, item, cursor);
    if (picks) props.onPick(item);
    else if (to !== undefined) (props.onCursor ?? reveal)(to);
    else return;
    event.preventDefault();
  }

  const rows = items.slice(first, end).map((item, offset) => {
    const index = first + offset;
    const attributes: HTMLAttributes<HTMLDivElement> = {
      id: `${id}-${index}`,
      role: tree ? "treeitem" : "option",
      class: classes("list-row", index === cursor && "cursor"),
      style: { top: `${index * rowHeight}px`, height: `${rowHeight}px` },
      "aria-selected": index === selected,
      ...(tree ? {} : { "aria-setsize": items.length, "aria-posinset": index + 1 }),
      onClick: () => {
        setCursor(index);
        props.onPick(item);
      },
      ...props.rowAttributes?.(item),
    };
    return (
      <div key={index} {...attributes}>
        {props.children(item, index)}
      </div>
    );
  });
  const attributes: HTMLAttributes<HTMLDivElement> = {
    id,
    role: tree ? "tree" : "listbox",
    class: classes("list", props.cursor !== undefined && "driven"),
    tabIndex: 0,
    "aria-label": props.label,
    "aria-activedescendant": cursor >= first && cursor < end ? `${id}-${cursor}` : undefined,
    onScroll,
    onKeyDown,
  };
  return (
    <div ref={scroller} {...attributes}>
      <div role="none" style={{ height: `${items.length * rowHeight}px` }} />
      {rows}
    </div>
  );
}
