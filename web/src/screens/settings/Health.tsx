import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type Check, type CheckState, type PushState, reads } from "../../api";
import { useList } from "../../state/queries";
import { Badge, type Tone } from "../../ui/Badge";
import { ActionButton, More } from "../../ui/Button";
import { capitalized } from "../../ui/format";
import { Section } from "../../ui/Pane";
import { Rows } from "../../ui/Rows";
import { Prose } from "../../ui/Text";
import { Ago } from "../../ui/Time";

const TONES: Record<CheckState | PushState, Tone> = {
  ok: "good",
  sent: "good",
  warning: "warn",
  pending: "warn",
  failing: "bad",
  failed: "bad",
  withdrawn: "plain",
};

export function Health(): VNode {
  return (
    <>
      <Checks />
      <Pushes />
    </>
  );
}

function Checks(): VNode {
  const [checks, setChecks] = useState<Check[]>();
  const check = async (): Promise<void> => setChecks((await api.doctor()).items);
  return (
    <Section title="Checks" actions={<ActionButton action={check}>Check now</ActionButton>}>
      {checks ? (
        <ul class="rows">
          {checks.map(({ name, state, message, fix }) => (
            <li key={name + message}>
              <div class="row spread">
                <span class="strong">{name}</span>
                <Badge tone={TONES[state]}>{capitalized(state)}</Badge>
              </div>
              <small>
                <Prose text={fix ? `${message}: ${fix}` : message} />
              </small>
            </li>
          ))}
        </ul>
      ) : (
        <p class="muted">Tries the database and every project, agent program and connection.</p>
      )}
    </Section>
  );
}

function Pushes(): VNode {
  const reading = useList(reads.pushes);
  return (
    <Section title="Pushes">
      <Rows
        reading={reading}
        empty={<p class="muted">None yet.</p>}
        row={({ id, title, state, channel, device_name, message, created }) => (
          <li key={id}>
            <div class="row spread">
              <span class="strong clipped">{title}</span>
              <Badge tone={TONES[state]}>{capitalized(state)}</Badge>
            </div>
            <div class="meta">
              <Ago time={created} />
              {channel && <span>{device_name ?? channel}</span>}
              {message && <Prose text={message} />}
            </div>
          </li>
        )}
      />
      <More more={reading.more} />
    </Section>
  );
}
