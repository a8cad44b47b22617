import type { Card, Column } from "../../api";

export const COLUMNS: [Column, string][] = [
  ["todo", "To do"],
  ["doing", "Doing"],
  ["done", "Done"],
];

export type Columns = Record<Column, Card[]>;

/** A card and where it is to go: above another, or with none at the bottom of the column. */
export interface Move {
  card: Card;
  column: Column;
  before: number | undefined;
}

/** The board in the order of priority, as it will be once `move` has gone through. */
export function arranged(cards: Card[], move: Move | undefined): Columns {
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

function others({ card, column }: Move, columns: Columns): Card[] {
  return columns[column].filter((other) => other.id !== card.id);
}

function indexOf(move: Move, columns: Columns): number {
  const cards = others(move, columns);
  const index = cards.findIndex((card) => card.id === move.before);
  return index < 0 ? cards.length : index;
}

/** The move that would leave a card where it is. */
export function inPlace(card: Card, columns: Columns): Move {
  const cards = columns[card.column];
  const next = cards[cards.findIndex((other) => other.id === card.id) + 1];
  return { card, column: card.column, before: next?.id };
}

export function stepped(move: Move, columns: Columns, across: number, down: number): Move {
  const names = COLUMNS.map(([name]) => name);
  const column = names[names.indexOf(move.column) + across] ?? move.column;
  const index = Math.max(0, indexOf(move, columns) + down);
  return { ...move, column, before: others({ ...move, column }, columns)[index]?.id };
}

/** Like "Doing, place 2 of 3". */
export function describe(move: Move, columns: Columns): string {
  const title = COLUMNS.find(([name]) => name === move.column)?.[1];
  return `${title}, place ${indexOf(move, columns) + 1} of ${others(move, columns).length + 1}`;
}
