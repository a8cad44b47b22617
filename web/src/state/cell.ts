import { useLayoutEffect, useReducer } from "preact/hooks";

/** A value outside any component, which components can follow. */
export class Cell<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  get isFollowed(): boolean {
    return this.listeners.size > 0;
  }

  set(value: T): void {
    if (Object.is(value, this.current)) return;
    this.current = value;
    for (const listener of [...this.listeners]) listener();
  }

  /** Gives the function that stops following. */
  follow(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, draw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => cell.follow(draw), [cell]);
  return cell.value;
}

/** A cell that this device remembers, and that its other tabs share. */
export function remembered<T>(name: string, initial: T): Cell<T> {
  const key = `nightdesk.${name}`;
  const read = (): T => {
    try {
      return JSON.parse(localStorage.getItem(key) ?? "") as T;
    } catch {
      return initial;
    }
  };
  const cell = new Cell(read());
  cell.follow(() => localStorage.setItem(key, JSON.stringify(cell.value)));
  addEventListener("storage", (event) => event.key === key && cell.set(read()));
  return cell;
}

export function matching(mediaQuery: string): Cell<boolean> {
  const media = matchMedia(mediaQuery);
  const cell = new Cell(media.matches);
  media.addEventListener("change", () => cell.set(media.matches));
  return cell;
}
