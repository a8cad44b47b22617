// A model's Markdown, as nodes. Its HTML stays text, and an image is never loaded.

import type { BlockNode, InlineNode } from "@tanstack/markdown";
import { parseMarkdown } from "@tanstack/markdown/parser";
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { classes } from "./format";
import { Table } from "./Table";
import { Linked, Outside } from "./Text";

function parse(text: string): BlockNode[] {
  return parseMarkdown(text, { allowHtml: false, frontmatter: false, headingIds: false }).children;
}

export function Markdown({ text }: { text: string }): VNode {
  return (
    <div class="markdown" dir="auto">
      {useMemo(() => parse(text).map(block), [text])}
    </div>
  );
}

/** For a cell or an entry of a list. What would be more than a paragraph is shown as written. */
export function InlineMarkdown({ text }: { text: string }): VNode {
  const [first, second] = useMemo(() => parse(text), [text]);
  const isLine = first?.type === "paragraph" && !second;
  const isOneWord = /^\S{1,16}$/.test(text);
  return (
    <span class={classes("text", isOneWord && "unbroken")}>
      {isLine ? inlines(first.children) : <Linked text={text} />}
    </span>
  );
}

export function Lines({ lines }: { lines: string[] }): VNode {
  return (
    <ul class="rows">
      {lines.map((line, at) => (
        <li key={at}>
          <InlineMarkdown text={line} />
        </li>
      ))}
      {lines.length === 0 && <li class="muted">None</li>}
    </ul>
  );
}

/** Its first line, with no marks. */
export function gistOf(text: string): string {
  const line = text.split("\n").find((line) => /\p{L}/u.test(line)) ?? "";
  return line.replace(/^[#>\s-]+|[*`]/g, "");
}

function block(node: BlockNode): ComponentChildren {
  switch (node.type) {
    case "paragraph":
      return <p class="text">{inlines(node.children)}</p>;
    case "heading":
      return <h3>{inlines(node.children)}</h3>;
    case "code":
      return <pre class="box">{node.value}</pre>;
    case "list": {
      const items = node.items.map(({ checked, children }, at) => (
        <li key={at} data-checked={checked?.toString()}>
          {children.map(block)}
        </li>
      ));
      return node.ordered ? <ol start={node.start}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return (
        <Table
          columns={node.header.map((cell) => inlines(cell.children))}
          rows={node.rows.map((row) => row.map((cell) => inlines(cell.children)))}
        />
      );
    case "footnotes":
      return (
        <ol>
          {node.items.map(({ id, children }) => (
            <li key={id}>{children.map(block)}</li>
          ))}
        </ol>
      );
    case "thematicBreak":
      return <hr />;
    case "html":
      return node.value;
    default:
      return <blockquote>{node.children.map(block)}</blockquote>;
  }
}

function inlines(nodes: InlineNode[], isInLink = false): ComponentChildren {
  return nodes.map((node) => inline(node, isInLink));
}

function inline(node: InlineNode, isInLink: boolean): ComponentChildren {
  switch (node.type) {
    case "text":
    case "inlineHtml":
      return isInLink ? node.value : <Linked text={node.value} />;
    case "inlineCode":
      return <code>{node.value}</code>;
    case "link":
      return <Outside href={node.href}>{inlines(node.children, true)}</Outside>;
    case "image":
      return node.alt;
    case "break":
      return <br />;
    case "footnoteReference":
      return <sup>{node.number}</sup>;
    case "strong":
      return <strong>{inlines(node.children, isInLink)}</strong>;
    case "strike":
      return <del>{inlines(node.children, isInLink)}</del>;
    default: {
      const inner = inlines(node.children, isInLink);
      // The parser takes the stars of "2 * 3 * 4" or of a crontab line for emphasis.
      const last = node.children.at(-1);
      return last?.type === "text" && /\s$/.test(last.value) ? <>*{inner}*</> : <em>{inner}</em>;
    }
  }
}
