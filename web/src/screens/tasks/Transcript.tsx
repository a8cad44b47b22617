import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { reads, type TranscriptLine } from "../../api";
import { useList } from "../../state/queries";
import { More } from "../../ui/Button";
import { classes, moment } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Text } from "../../ui/Text";

/** Within this many pixels of the end, the reader counts as following it. */
const NEAR_END = 80;

/** The newest lines, oldest first, and then its children. It stays at the end while it grows. */
export function Transcript({ id, children }: { id: number; children: ComponentChildren }): VNode {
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
              <Line key={line.id} line={line} />
            ))}
          </div>
        )}
      </Loaded>
      {children}
    </div>
  );
}

function Line({ line: { kind, tool, text, time } }: { line: TranscriptLine }): VNode {
  if (kind === "prompt" || kind === "reply" || kind === "note") {
    return (
      <div class={kind} title={moment(time)}>
        <span class="unseen">{kind}: </span>
        <Text text={text} />
      </div>
    );
  }
  const label = kind === "tool_call" ? tool : kind === "tool_error" ? "Error" : "Result";
  return (
    <details class={classes("tool", kind === "tool_error" && "bad")}>
      <summary class="clipped">
        <strong>{label}</strong> <span class="code">{text.slice(0, 200) || "(nothing)"}</span>
      </summary>
      <pre class="box">{text}</pre>
    </details>
  );
}
