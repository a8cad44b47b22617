import type { Card, Column } from "../../api";

export const COLUMNS: [Column, string][] = [
  ["todo", "To do"],
  ["doing", "Doing"],
  ["done", "Done"],
];

export type Columns = Record<Column, Card[]>;

/** A card and its destination: above the card `before`, or at the bottom if that is undefined. */
export interface Move {
  card: Card;
  column: Column;
  before: number | undefined;
}

/** Returns the columns in priority order, with `move` applied. */
export function arrangeColumns(cards: Card[], move: Move | undefined): Columns {
  const columns: Columns = { todo: [], doing: [], done: [] };
  for (const card of cards.toSorted((a, b) => a.rank - b.rank)) {
    if (card.id !== move?.card.id) columns[card.column].push(card);
  }
  if (move) {
    const moved = move.column === move.card.column ? move.card.moved : new Date().toISOString();
    columns[move.column].splice(indexOf(move, columns), 0, { ...move.card, moved });
  }
  return columns;
}

function otherCards({ card, column }: Move, columns: Columns): Card[] {
  return columns[column].filter((other) => other.id !== card.id);
}

function indexOf(move: Move, columns: Columns): number {
  const cards = otherCards(move, columns);
  const index = cards.findIndex((card) => card.id === move.before);
  return index < 0 ? cards.length : index;
}

/** Returns the move that leaves a card where it is. */
export function currentPosition(card: Card, columns: Columns): Move {
  const cards = columns[card.column];
  const next = cards[cards.findIndex((other) => other.id === card.id) + 1];
  return { card, column: card.column, before: next?.id };
}

export function stepMove(move: Move, columns: Columns, across: number, down: number): Move {
  const names = COLUMNS.map(([name]) => name);
  const column = names[names.indexOf(move.column) + across] ?? move.column;
  const index = Math.max(0, indexOf(move, columns) + down);
  return { ...move, column, before: otherCards({ ...move, column }, columns)[index]?.id };
}

/** Returns a text such as "Doing, position 2 of 3". */
export function describeMove(move: Move, columns: Columns): string {
  const title = COLUMNS.find(([name]) => name === move.column)?.[1];
  return `${title}, position ${indexOf(move, columns) + 1} of ${otherCards(move, columns).length + 1}`;
}
