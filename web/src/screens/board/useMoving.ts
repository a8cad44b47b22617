import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, type Card } from "../../api";
import { attempt } from "../../state/actions";
import { beginDrag } from "./dragging";
import { type Columns, describe, inPlace, type Move, stepped } from "./order";

const ARROWS: Record<string, [across: number, down: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export interface Moving {
  /** The card that is in the air, and where it would land. */
  lifted: Move | undefined;
  /** For a screen reader. */
  news: string;
  onPress: (event: PointerEvent, element: HTMLElement, card: Card) => void;
  onKey: (event: KeyboardEvent, card: Card) => void;
  onBlur: () => void;
}

/** `setSent` gets the move that the daemon has yet to confirm. */
export function useMoving(columns: Columns, setSent: (move: Move | undefined) => void): Moving {
  const [lifted, setLifted] = useState<Move>();
  const [news, setNews] = useState("");
  const held = useRef<Card | undefined>(undefined);
  const landing = useRef<Card | undefined>(undefined);
  const newest = useRef<Move | undefined>(undefined);

  // In another column the card is another element, and the focus has to follow it there.
  useLayoutEffect(() => {
    const handle = `[data-card="${landing.current?.id}"] .handle`;
    if (document.activeElement === document.body)
      document.querySelector<HTMLElement>(handle)?.focus();
    if (held.current) document.querySelector(".lands-here")?.scrollIntoView({ block: "nearest" });
  });

  const drop = async (move: Move | undefined): Promise<void> => {
    held.current = undefined;
    setLifted(undefined);
    setNews(move ? `Dropped: ${describe(move, columns)}.` : "The card stays where it was.");
    if (!move) return;
    const { card, column, before } = move;
    if (column === card.column && before === inPlace(card, columns).before) return;
    newest.current = move;
    setSent(move);
    await attempt(() => api.changeCard(card.id, before === undefined ? { column } : { before }));
    if (newest.current === move) setSent(undefined);
    setTimeout(() => {
      landing.current = undefined;
    });
  };
  const hold = (move: Move, prefix = ""): void => {
    held.current = move.card;
    setLifted(move);
    setNews(`${prefix}${describe(move, columns)}.`);
  };

  const onKey = (event: KeyboardEvent, card: Card): void => {
    const arrow = ARROWS[event.key];
    const toggles = event.key === " " || event.key === "Enter";
    if (toggles && lifted) {
      landing.current = card;
      void drop(lifted);
    } else if (toggles) hold(inPlace(card, columns), "Lifted: ");
    else if (lifted && arrow) hold(stepped(lifted, columns, ...arrow));
    else if (lifted && event.key === "Escape") void drop(undefined);
    else return;
    event.preventDefault();
  };
  return {
    lifted,
    news,
    onKey,
    onBlur: () => held.current && void drop(undefined),
    onPress: (event, element, card) =>
      beginDrag(event, element, card, { over: setLifted, end: drop }),
  };
}
