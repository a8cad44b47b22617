// Dragging with a mouse, a finger or a pen. The card stays where it is until it is dropped, since a
// touch ends when its element leaves the page.

import type { Card, Column } from "../../api";
import type { Move } from "./order";

/** Pixels that a press may wander and still be a click. */
const SLACK = 6;
/** How long a finger rests on a card to lift it. On the handle it need not. */
const LONG_PRESS = 350;
/** Within this many pixels of its top or bottom, the board scrolls. */
const EDGE = 56;

interface Watcher {
  /** The card has this place, if it is let go now. */
  over: (move: Move) => void;
  /** With no move if the drag was given up. */
  end: (move: Move | undefined) => void;
}

let isDragging = false;

/** Browsers decide at the start of a touch whether it can be kept from scrolling. */
export function holdStill(board: HTMLElement | null): void {
  board?.addEventListener("touchmove", (event) => isDragging && event.preventDefault(), {
    passive: false,
  });
}

export function beginDrag(
  press: PointerEvent,
  element: HTMLElement,
  card: Card,
  watcher: Watcher,
): void {
  if (press.button !== 0 || !press.isPrimary) return;
  const isOnHandle = press.target instanceof Element && press.target.closest(".handle") !== null;
  const mustRest = press.pointerType === "touch" && !isOnHandle;
  const listening = new AbortController();
  const options = { signal: listening.signal };
  const box = element.getBoundingClientRect();
  let pointer = press;
  let ghost: HTMLElement | undefined;
  let move: Move | undefined;

  const lift = (): void => {
    isDragging = true;
    ghost = element.cloneNode(true) as HTMLElement;
    ghost.className = "card ghost";
    ghost.inert = true;
    ghost.style.width = `${box.width}px`;
    document.body.append(ghost);
    frame();
  };
  const aim = (): void => {
    const next = placeAt(pointer, card);
    if (next.column !== move?.column || next.before !== move.before) watcher.over(next);
    move = next;
  };
  const frame = (): void => {
    if (!ghost || listening.signal.aborted) return;
    ghost.style.left = `${box.left + pointer.clientX - press.clientX}px`;
    ghost.style.top = `${box.top + pointer.clientY - press.clientY}px`;
    scrollNearEdge(element.closest(".pane-body"), pointer.clientY);
    aim();
    requestAnimationFrame(frame);
  };
  const end = (isDropped: boolean): void => {
    clearTimeout(resting);
    listening.abort();
    if (!ghost) return;
    isDragging = false;
    ghost.remove();
    if (isDropped) aim();
    watcher.end(isDropped ? move : undefined);
    // Letting go is no click on the card.
    const soon = { capture: true, signal: AbortSignal.timeout(50) };
    addEventListener("click", (click) => click.preventDefault(), soon);
  };
  const onMove = (event: PointerEvent): void => {
    if (event.pointerId !== press.pointerId) return;
    pointer = event;
    const distance = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
    if (ghost || distance < SLACK) return;
    if (mustRest) end(false);
    else lift();
  };

  const resting = mustRest ? setTimeout(lift, LONG_PRESS) : undefined;
  addEventListener("pointermove", onMove, options);
  addEventListener("pointerup", (event) => event.isPrimary && end(true), options);
  addEventListener("pointercancel", () => end(false), options);
  addEventListener("keydown", (event) => event.key === "Escape" && end(false), options);
  addEventListener("contextmenu", (event) => event.preventDefault(), options);
}

/** The nearest column, whether they stand side by side or one above the other. */
function placeAt({ clientX: x, clientY: y }: PointerEvent, card: Card): Move {
  const distance = (element: Element): number => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
  };
  const columns = [...document.querySelectorAll<HTMLElement>("[data-column]")];
  const [nearest] = columns.sort((a, b) => distance(a) - distance(b));
  const below = [...(nearest?.querySelectorAll<HTMLElement>("[data-card]") ?? [])].find((other) => {
    const { top, height } = other.getBoundingClientRect();
    return Number(other.dataset.card) !== card.id && y < top + height / 2;
  });
  const column = (nearest?.dataset.column ?? card.column) as Column;
  return { card, column, before: below && Number(below.dataset.card) };
}

function scrollNearEdge(scroller: Element | null, y: number): void {
  if (!scroller) return;
  const { top, bottom } = scroller.getBoundingClientRect();
  const depth = Math.min(0, y - top - EDGE) + Math.max(0, y - bottom + EDGE);
  scroller.scrollTop += Math.max(-EDGE, Math.min(depth, EDGE)) / 4;
}
