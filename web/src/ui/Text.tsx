// Text from outside is only ever a text node, and only http and https addresses become links.

import type { ComponentChildren, VNode } from "preact";
import { moment } from "./format";

const ADDRESS = /(https?:\/\/[^\s<>"'`\\]*[^\s<>"'`\\.,;:!?)\]}])/;

const INSTANT = /(?<= (?:at|since|until) )\d{4}-\d\d-\d\dT[\d:.]+Z/g;

const HIDING = /[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;

/** Spells out what would reorder text or hide in it, since whoever approves it must see all of it. */
export function visible(text: string): string {
  return text.replace(HIDING, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

/** Character for character, with its line breaks. */
export function Text({ text }: { text: string }): VNode {
  return (
    <p class="text" dir="auto">
      <Linked text={text} />
    </p>
  );
}

export function Linked({ text }: { text: string }): VNode {
  return (
    <>
      {visible(text)
        .split(ADDRESS)
        .map((part, at) =>
          at % 2 ? (
            <Outside key={at} href={part}>
              {part}
            </Outside>
          ) : (
            part
          ),
        )}
    </>
  );
}

/** One of Nightdesk's own messages, with code set off and local times. Never for a command or a prompt. */
export function Prose({ text }: { text: string }): VNode {
  const parts = visible(text)
    .replace(INSTANT, (time) => moment(time))
    .split(/`([^`\n]+)`/);
  return (
    <span class="text">
      {parts.map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}
    </span>
  );
}

interface OutsideProps {
  href: string;
  class?: string;
  hotkey?: string;
  onClick?: () => void;
  children: ComponentChildren;
}

export function Outside({ href, hotkey, children, ...rest }: OutsideProps): VNode {
  if (!/^https?:\/\//i.test(href)) return <span>{children}</span>;
  return (
    <a
      {...rest}
      href={href}
      title={href}
      data-hotkey={hotkey}
      target="_blank"
      rel="noopener noreferrer"
    >
      {children}
    </a>
  );
}
