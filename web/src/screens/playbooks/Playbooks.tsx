import "./playbooks.css";
import type { VNode } from "preact";
import { reads, type SavedRule } from "../../api";
import { useList, useQuery } from "../../state/queries";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge } from "../../ui/Badge";
import { DialogButton, LinkButton, More } from "../../ui/Button";
import { Loaded } from "../../ui/Loaded";
import { Pane, Section } from "../../ui/Pane";
import { isPlaybook, ruleTitle, triggerOf } from "../rules/document";
import { Family } from "../rules/Family";
import { RuleTable } from "../rules/Rules";
import { QuickRun } from "./QuickRun";

export function Playbooks(): VNode {
  const reading = useList(reads.rules);
  const hasControl = useControl();
  const playbooks = reading.data?.filter(({ rule }) => isPlaybook(rule)) ?? [];
  const actions = (
    <>
      <DialogButton dialog={(close) => <QuickRun close={close} />}>Quick run</DialogButton>
      <LinkButton icon="plus" hotkey="n" label="New playbook" href={link("new-playbook")}>
        <span class="wide-only">New playbook</span>
      </LinkButton>
    </>
  );
  return (
    <Pane
      title="Playbooks"
      body="wide"
      actions={hasControl && actions}
      toolbar={<Family current="playbooks" />}
    >
      <Loaded reading={reading}>
        {() =>
          playbooks.length > 0 ? (
            <RuleTable rules={playbooks} />
          ) : (
            <p class="muted">
              No playbooks yet. A playbook is a rule that gives an agent a standing order. The agent
              only reads, and answers with a report and proposals.
            </p>
          )
        }
      </Loaded>
      <More more={reading.more} />
      {hasControl && <Templates saved={playbooks} />}
    </Pane>
  );
}

function Templates({ saved }: { saved: SavedRule[] }): VNode {
  const reading = useQuery(reads.templates);
  const describe = (
    <LinkButton kind="quiet" icon="spark" href={link("describe")}>
      Describe your own
    </LinkButton>
  );
  return (
    <Section title="Templates" actions={describe}>
      <Loaded reading={reading}>
        {(templates) => (
          <ul class="rows">
            {templates.map((template) => {
              const { name, about, rule } = template;
              const isAdded = saved.some(({ id }) => id === rule.id);
              return (
                <li key={name}>
                  <div class="row spread">
                    <a class="covering" href={link("new-playbook", name)}>
                      {ruleTitle(template)}
                    </a>
                    {isAdded ? <Badge>Added</Badge> : <small>{triggerOf(template)}</small>}
                  </div>
                  <p class="muted">{about}</p>
                </li>
              );
            })}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}
