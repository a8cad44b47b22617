import type { ComponentChildren, VNode } from "preact";
import type { Tone } from "./Badge";
import { capitalized } from "./format";
import { Icon, type IconName } from "./Icon";
import { Prose } from "./Text";

interface NoticeProps {
  tone?: Tone;
  /** A screen reader says it at once. */
  isUrgent?: boolean;
  children: ComponentChildren;
}

export function Notice({ tone = "plain", isUrgent, children }: NoticeProps): VNode {
  const icon = tone === "good" ? "done" : tone === "bad" || tone === "warn" ? "alert" : "info";
  return (
    <div class={`notice ${tone}`} role={isUrgent ? "alert" : undefined}>
      <Icon name={icon} />
      <div class="grow">{children}</div>
    </div>
  );
}

export function Warnings({ warnings }: { warnings: string[] }): VNode {
  return (
    <>
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          <Prose text={capitalized(warning)} />
        </Notice>
      ))}
    </>
  );
}

interface EmptyProps {
  icon: IconName;
  title: string;
  hint?: string;
  children?: ComponentChildren;
}

export function Empty({ icon, title, hint, children }: EmptyProps): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <p class="strong">{title}</p>
      {hint && (
        <p class="muted">
          <Prose text={hint} />
        </p>
      )}
      {children}
    </div>
  );
}
