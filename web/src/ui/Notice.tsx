import type { ComponentChildren, VNode } from "preact";
import type { Tone } from "./Badge";
import { capitalize } from "./format";
import { Icon, type IconName } from "./Icon";
import { Message } from "./Text";

const TONE_ICONS: Record<Tone, IconName> = {
  plain: "info",
  accent: "info",
  good: "done",
  warn: "alert",
  bad: "alert",
};

interface NoticeProps {
  tone?: Tone;
  /** Makes screen readers announce the notice immediately. */
  isAlert?: boolean;
  children: ComponentChildren;
}

export function Notice({ tone = "plain", isAlert, children }: NoticeProps): VNode {
  return (
    <div class={`notice ${tone}`} role={isAlert ? "alert" : undefined}>
      <Icon name={TONE_ICONS[tone]} />
      <div class="grow">{children}</div>
    </div>
  );
}

export function Warnings({ warnings }: { warnings: string[] }): VNode {
  return (
    <>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          <Message text={capitalize(warning)} />
        </Notice>
      ))}
    </>
  );
}

interface EmptyStateProps {
  icon: IconName;
  title: string;
  hint?: string;
  children?: ComponentChildren;
}

export function EmptyState({ icon, title, hint, children }: EmptyStateProps): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <p class="strong">{title}</p>
      {hint && (
        <p class="muted">
          <Message text={hint} />
        </p>
      )}
      {children}
    </div>
  );
}
