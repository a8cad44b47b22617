import type { ComponentChildren, VNode } from "preact";
import { LinkButton } from "./Button";
import { classes } from "./format";

interface PaneProps {
  title: string;
  /** Beside the title. */
  summary?: string;
  back?: string;
  actions?: ComponentChildren;
  /** Stays under the title while the rest scrolls. */
  toolbar?: ComponentChildren;
  footer?: ComponentChildren;
  /** How the body is laid out: as a column of text, a wider one, or edge to edge. */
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
  /** In place of the detail, on a desktop. */
  placeholder: VNode;
}

/** A list beside one of its entries. A phone shows one of the two. */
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
