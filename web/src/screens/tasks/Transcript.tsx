import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type LineKind, reads, type TranscriptLine } from "../../api";
import { useList } from "../../state/queries";
import { More } from "../../ui/Button";
import { classes, moment } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Text } from "../../ui/Text";

/** Within this many pixels of the end, the reader counts as following it. */
const NEAR_END = 80;

const LABELS: Partial<Record<LineKind, string>> = {
  prompt: "Prompt",
  tool_result: "Result",
  tool_error: "Error",
};

const LONG_PROMPT = 1000;

interface TranscriptProps {
  id: number;
  /** An adviser's prompt is pages long, and is not what one comes to read. */
  foldsPrompts: boolean;
  children: ComponentChildren;
}

/** The newest lines, oldest first, and then its children. It stays at the end while it grows. */
export function Transcript({ id, foldsPrompts, children }: TranscriptProps): VNode {
  const reading = useList(reads.transcript(id));
  const element = useRef<HTMLDivElement>(null);
  const height = useRef(0);
  useLayoutEffect(() => {
    const scroller = element.current?.closest(".pane-body");
    if (!scroller || scroller.scrollHeight === height.current) return;
    const wasAtEnd = height.current - scroller.scrollTop - scroller.clientHeight < NEAR_END;
    height.current = scroller.scrollHeight;
    if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
  });
  return (
    <div class="stack" ref={element}>
      <More more={reading.more}>Show earlier lines</More>
      <Loaded reading={reading}>
        {(lines) => (
          <div class="transcript stack tight" role="log" aria-label="Transcript">
            {lines.toReversed().map((line) => (
              <Line
                key={line.id}
                line={line}
                isFolded={foldsPrompts && line.kind === "prompt" && line.text.length > LONG_PROMPT}
              />
            ))}
          </div>
        )}
      </Loaded>
      {children}
    </div>
  );
}

function Line({ line, isFolded }: { line: TranscriptLine; isFolded: boolean }): VNode {
  const { kind, tool, text, time } = line;
  if (!isFolded && (kind === "prompt" || kind === "reply" || kind === "note")) {
    return (
      <div class={kind} title={moment(time)}>
        <span class="unseen">{kind}: </span>
        <Text text={text} />
      </div>
    );
  }
  const label = kind === "tool_call" ? tool?.replace(/^mcp__nightdesk__/, "") : LABELS[kind];
  // The tool's long name, twice, would leave a phone no room for what it was given.
  const gist = text.replace(`Use ${tool} with `, "").slice(0, 200);
  return (
    <details class={classes("tool", kind === "tool_error" && "bad")}>
      <summary class="clipped">
        <strong>{label}</strong> <span class="code">{gist || "(nothing)"}</span>
      </summary>
      <pre class="box">{text}</pre>
    </details>
  );
}
