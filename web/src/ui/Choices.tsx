import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";

interface ChoicesProps<T> {
  label: string;
  options: [value: T, label: string][];
  value: T;
  choose: (value: T) => void;
  look?: "segments" | "chips";
}

/** Buttons of which one is pressed. */
export function Choices<T>({ label, options, value, choose, look }: ChoicesProps<T>): VNode {
  return (
    <fieldset class={look ?? "segments"} aria-label={label}>
      {options.map(([option, text]) => (
        <button
          key={text}
          type="button"
          aria-pressed={option === value}
          onClick={() => choose(option)}
        >
          {text}
        </button>
      ))}
    </fieldset>
  );
}

interface TabsProps {
  label: string;
  tabs: { title: string; href: string; isCurrent: boolean }[];
}

export function Tabs({ label, tabs }: TabsProps): VNode {
  const element = useRef<HTMLElement>(null);
  const current = tabs.find((tab) => tab.isCurrent)?.href;
  // A phone has no room for them all.
  useEffect(() => {
    const tab = element.current?.querySelector(`[href="${current}"]`);
    tab?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [current]);
  return (
    <nav class="tabs" aria-label={label} ref={element}>
      {tabs.map(({ title, href, isCurrent }) => (
        <a key={href} href={href} aria-current={isCurrent ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}
