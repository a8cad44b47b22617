import { Cell } from "../state/cell";
import { go, link, redirect, route } from "../state/route";
import { SCREENS } from "./screens";

export const overlay = new Cell<"palette" | "keys" | null>(null);

const TIME_FOR_SECOND_KEY = 1500;

export function listenForKeys(): () => void {
  let pressedG = Number.NEGATIVE_INFINITY;
  const onKey = (event: KeyboardEvent): void => {
    const { key, target, timeStamp } = event;
    if (event.defaultPrevented || event.altKey || event.isComposing) return;
    if (event.metaKey || event.ctrlKey) {
      if (withModifier(key)) event.preventDefault();
      return;
    }
    const isTyping = target instanceof Element && target.matches("input, textarea, select");
    if (isTyping || document.querySelector("dialog[open]")) return;

    const followsG = timeStamp - pressedG < TIME_FOR_SECOND_KEY;
    pressedG = key === "g" ? timeStamp : Number.NEGATIVE_INFINITY;
    if (followsG) goTo(key);
    else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
    else if (key === "?") overlay.set("keys");
    else if (key === "/") overlay.set("palette");
    else if (event.repeat || !press(event)) return;
    event.preventDefault();
  };
  addEventListener("keydown", onKey);
  return () => removeEventListener("keydown", onKey);
}

function withModifier(key: string): boolean {
  if (key === "k") overlay.set(overlay.value ? null : "palette");
  else if (key === "i" && route.value[0] === "inbox") history.back();
  else if (key === "i") go(link("inbox"));
  else return false;
  return true;
}

function goTo(key: string): void {
  const screen = SCREENS.find((screen) => screen.key === key);
  if (screen) go(link(screen.name));
}

/** Opens the next or the previous entry of the list on the screen. */
function step(by: 1 | -1): void {
  const entries = [...document.querySelectorAll<HTMLAnchorElement>("a.entry")];
  const next = entries[entries.findIndex((entry) => entry.hasAttribute("aria-current")) + by];
  if (!next) return;
  redirect(next.hash);
  next.focus();
}

/** Presses the button whose `hotkey` this is. Caps Lock does not stand in for Shift. */
function press({ key, shiftKey }: KeyboardEvent): boolean {
  const hotkey = shiftKey ? key.toUpperCase() : key.toLowerCase();
  const button = document.querySelector<HTMLElement>(`[data-hotkey="${CSS.escape(hotkey)}"]`);
  button?.click();
  return button !== null;
}
