import type { VNode } from "preact";
import type { Description, Fire } from "../../api";
import { moment } from "../../ui/format";
import { Section } from "../../ui/Pane";
import { Prose, Text } from "../../ui/Text";
import { Ago } from "../../ui/Time";

export function InWords({ description }: { description: Description }): VNode {
  const parts: [string, string[]][] = [
    ["When", [description.trigger.replace(/^When /, "")]],
    ["If", description.conditions],
    ["Then", description.steps],
    ["Also", description.notes],
  ];
  return (
    <dl class="in-words">
      {parts
        .filter(([, lines]) => lines.length > 0)
        .map(([term, lines]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd class="stack tight">
              {lines.map((line, at) =>
                term === "When" || term === "If" ? (
                  <Prose key={at} text={line} />
                ) : (
                  <Text key={at} text={line} />
                ),
              )}
            </dd>
          </div>
        ))}
    </dl>
  );
}

export function NextFires({ fires }: { fires: Fire[] }): VNode | null {
  if (fires.length === 0) return null;
  return (
    <Section title="Next times, in this device's time zone">
      <ul class="rows">
        {fires.map(({ time, shifted }) => (
          <li key={time} class="row spread">
            <span>
              {moment(time)} {shifted && <small>(moved by the change of clocks)</small>}
            </span>
            <small>
              <Ago time={time} />
            </small>
          </li>
        ))}
      </ul>
    </Section>
  );
}
