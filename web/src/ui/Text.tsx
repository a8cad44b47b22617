// Text from outside is only ever a text node, and only http and https addresses become links.

import type { ComponentChildren, VNode } from "preact";

const ADDRESS = /(https?:\/\/[^\s<>"'`]*[^\s<>"'`.,;:!?)\]}])/;

/** Character for character, with its line breaks. */
export function Text({ text }: { text: string }): VNode {
  const parts = text.split(ADDRESS);
  return (
    <p class="text" dir="auto">
      {parts.map((part, at) =>
        at % 2 ? (
          <Outside key={at} href={part}>
            {part}
          </Outside>
        ) : (
          part
        ),
      )}
    </p>
  );
}

/** One of Nightdesk's own messages, whose backticks set off code. Never for what is to be approved. */
export function Prose({ text }: { text: string }): VNode {
  const parts = text.split(/`([^`\n]+)`/);
  return (
    <span class="text">
      {parts.map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part))}
    </span>
  );
}

export function Outside({ href, children }: { href: string; children: ComponentChildren }): VNode {
  if (!/^https?:\/\//i.test(href)) return <span>{children}</span>;
  return (
    <a href={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
