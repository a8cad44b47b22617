// Dragging with a mouse, finger or pen. The card's element stays in place until the drop, because a
// touch ends when its element is removed from the page.

import type { Card, Column } from "../../api";
import type { Move } from "./order";

/** A press that moves less than this is a click. */
const DRAG_THRESHOLD_PX = 6;
/** How long a finger must hold a card to pick it up. The handle has no delay. */
const LONG_PRESS_MS = 350;
/** The board scrolls when the pointer is this close to its top or bottom. */
const SCROLL_MARGIN_PX = 56;

interface DragCallbacks {
  /** Called with the move that dropping the card now would make. */
  onOver: (move: Move) => void;
  /** Called when the drag ends. `move` is undefined if the drag was cancelled. */
  finish: (move: Move | undefined) => void;
}

let isDragging = false;

/** Must be set up in advance: browsers decide at touch start whether scrolling can be blocked. */
export function preventScrollWhileDragging(board: HTMLElement | null): void {
  board?.addEventListener("touchmove", (event) => isDragging && event.preventDefault(), {
    passive: false,
  });
}

export function beginDrag(
  press: PointerEvent,
  element: HTMLElement,
  card: Card,
  callbacks: DragCallbacks,
): void {
  if (press.button !== 0 || !press.isPrimary) return;
  const isOnHandle = press.target instanceof Element && press.target.closest(".handle") !== null;
  const needsLongPress = press.pointerType === "touch" && !isOnHandle;
  const listeners = new AbortController();
  const options = { signal: listeners.signal };
  const box = element.getBoundingClientRect();
  let pointer = press;
  let ghost: HTMLElement | undefined;
  let move: Move | undefined;

  const startDragging = (): void => {
    isDragging = true;
    ghost = element.cloneNode(true) as HTMLElement;
    ghost.className = "card ghost";
    ghost.inert = true;
    ghost.style.width = `${box.width}px`;
    document.body.append(ghost);
    drawFrame();
  };
  const updateTarget = (): void => {
    const next = moveAt(pointer, card);
    if (next.column !== move?.column || next.before !== move.before) callbacks.onOver(next);
    move = next;
  };
  const drawFrame = (): void => {
    if (!ghost || listeners.signal.aborted) return;
    ghost.style.left = `${box.left + pointer.clientX - press.clientX}px`;
    ghost.style.top = `${box.top + pointer.clientY - press.clientY}px`;
    scrollNearEdge(element.closest(".pane-body"), pointer.clientY);
    updateTarget();
    requestAnimationFrame(drawFrame);
  };
  const finish = (isDropped: boolean): void => {
    clearTimeout(longPressTimer);
    listeners.abort();
    if (!ghost) return;
    isDragging = false;
    ghost.remove();
    if (isDropped) updateTarget();
    callbacks.finish(isDropped ? move : undefined);
    // Do not treat the release as a click on the card.
    const briefly = { capture: true, signal: AbortSignal.timeout(50) };
    addEventListener("click", (click) => click.preventDefault(), briefly);
  };
  const onMove = (event: PointerEvent): void => {
    if (event.pointerId !== press.pointerId) return;
    pointer = event;
    const distance = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
    if (ghost || distance < DRAG_THRESHOLD_PX) return;
    if (needsLongPress) finish(false);
    else startDragging();
  };

  const longPressTimer = needsLongPress ? setTimeout(startDragging, LONG_PRESS_MS) : undefined;
  addEventListener("pointermove", onMove, options);
  addEventListener("pointerup", (event) => event.isPrimary && finish(true), options);
  addEventListener("pointercancel", () => finish(false), options);
  addEventListener("keydown", (event) => event.key === "Escape" && finish(false), options);
  addEventListener("contextmenu", (event) => event.preventDefault(), options);
}

/** Returns the move to the position nearest the pointer, in either column layout. */
function moveAt({ clientX: x, clientY: y }: PointerEvent, card: Card): Move {
  const distance = (element: Element): number => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom));
  };
  const columns = [...document.querySelectorAll<HTMLElement>("[data-column]")];
  const [nearest] = columns.sort((a, b) => distance(a) - distance(b));
  const cardBelow = [...(nearest?.querySelectorAll<HTMLElement>("[data-card]") ?? [])].find(
    (other) => {
      const { top, height } = other.getBoundingClientRect();
      return Number(other.dataset.card) !== card.id && y < top + height / 2;
    },
  );
  const column = (nearest?.dataset.column ?? card.column) as Column;
  return { card, column, before: cardBelow && Number(cardBelow.dataset.card) };
}

function scrollNearEdge(scroller: Element | null, y: number): void {
  if (!scroller) return;
  const { top, bottom } = scroller.getBoundingClientRect();
  const depth =
    Math.min(0, y - top - SCROLL_MARGIN_PX) + Math.max(0, y - bottom + SCROLL_MARGIN_PX);
  scroller.scrollTop += Math.max(-SCROLL_MARGIN_PX, Math.min(depth, SCROLL_MARGIN_PX)) / 4;
}
