import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, type ReactNode, useEffect, useEffectEvent, useRef } from "react";

interface VirtualListProps<Item> {
  readonly label: string;
  readonly items: readonly Item[];
  itemKey(item: Item): string;
  /** A guess. Each row is measured once it is shown. */
  readonly rowHeightPx: number;
  /** Without it the list takes the height that is left in a flex column. */
  readonly height?: number | string;
  /** Called when the last rows come into view, to load more. */
  onEndReached?(): void;
  children(item: Item, index: number): ReactNode;
}

const OVERSCAN = 10;
const STEPS: Readonly<Record<string, number>> = { ArrowDown: 1, ArrowUp: -1 };

/** Renders only the rows in view. The arrow keys move between the first link or button of each row. */
export function VirtualList<Item>(props: VirtualListProps<Item>): ReactNode {
  const { label, items, itemKey, rowHeightPx, height, onEndReached, children } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowHeightPx,
    overscan: OVERSCAN,
    // Measuring inside the observer's own callback makes the browser report a loop.
    useAnimationFrameWithResizeObserver: true,
  });
  const rows = virtualizer.getVirtualItems();
  const reachedEnd = rows.at(-1)?.index === items.length - 1 ? items.length : 0;
  const tellOfEnd = useEffectEvent(() => onEndReached?.());
  useEffect(() => {
    if (reachedEnd > 0) tellOfEnd();
  }, [reachedEnd]);

  return (
    <div
      ref={scroller}
      className="virtual-list"
      style={height === undefined ? undefined : { height, flex: "none" }}
    >
      <ul aria-label={label} style={{ height: virtualizer.getTotalSize() }} onKeyDown={moveFocus}>
        {rows.map(({ index, start }) => (
          <li
            key={itemKey(items[index] as Item)}
            ref={virtualizer.measureElement}
            data-index={index}
            aria-posinset={index + 1}
            aria-setsize={items.length}
            style={{ transform: `translateY(${start}px)` }}
          >
            {children(items[index] as Item, index)}
          </li>
        ))}
      </ul>
    </div>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const [step, target] = [STEPS[event.key], event.target as HTMLElement];
  if (!step || !target.matches("a, button")) return;
  const index = Number(target.closest<HTMLElement>("[data-index]")?.dataset.index) + step;
  const next = event.currentTarget.querySelector<HTMLElement>(
    `:scope > [data-index="${index}"] :is(a, button)`,
  );
  if (!next) return;
  event.preventDefault();
  next.focus();
}
