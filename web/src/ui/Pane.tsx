import type { ComponentChildren, VNode } from "preact";
import { LinkButton } from "./Button";
import { classes } from "./format";

interface PaneProps {
  title: string;
  /** A short text next to the title. */
  summary?: string;
  back?: string;
  actions?: ComponentChildren;
  /** Stays fixed below the title while the body scrolls. */
  toolbar?: ComponentChildren;
  footer?: ComponentChildren;
  /** The body's width: a text column, a wider column, or the full pane. */
  body?: "column" | "wide" | "full";
  children: ComponentChildren;
}

/** A screen, or one half of a `Split`. */
export function Pane(props: PaneProps): VNode {
  const { title, summary, back, actions, toolbar, footer, body = "column", children } = props;
  return (
    <div class="pane">
      <header class="pane-header row">
        {back && <LinkButton kind="quiet" icon="back" label="Back" href={back} />}
        <h1 class="clipped">{title}</h1>
        <span class="grow muted clipped">{summary}</span>
        {actions}
      </header>
      {toolbar && <div class="pane-toolbar">{toolbar}</div>}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div class="pane-body" tabIndex={0}>
        <div class={body}>{children}</div>
      </div>
      {footer && <footer class="pane-footer">{footer}</footer>}
    </div>
  );
}

interface SplitProps {
  list: VNode;
  detail: VNode | undefined;
  /** Shown on a desktop when there is no detail. */
  placeholder: VNode;
}

/** A list next to the details of one entry. A phone shows only one of the two. */
export function Split({ list, detail, placeholder }: SplitProps): VNode {
  return (
    <div class={classes("split", detail && "has-detail")}>
      {list}
      {detail ?? <div class="pane placeholder">{placeholder}</div>}
    </div>
  );
}

interface SectionProps {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Section({ title, actions, children }: SectionProps): VNode {
  return (
    <section class="section stack tight">
      <div class="row spread">
        <h2>{title}</h2>
        {actions}
      </div>
      {children}
    </section>
  );
}
