import type { VNode } from "preact";
import { api, type Item } from "../../api";
import { link } from "../../state/route";
import { useControl } from "../../state/session";
import { Badge } from "../../ui/Badge";
import { DialogButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { capitalized, count, moment, words } from "../../ui/format";
import { Icon } from "../../ui/Icon";
import { ProjectTag } from "../../ui/Project";
import { visible } from "../../ui/Text";
import { Ago } from "../../ui/Time";
import { useOpenedWith } from "../../ui/useOpenedWith";
import { isBuiltIn } from "../rules/RuleLink";
import { type Group, grouped, isSnoozed, KINDS, outcomeOf, titleOf } from "./kinds";

const MOST_IN_A_REQUEST = 500;

interface ListProps {
  items: Item[];
  current?: number;
}

export function Groups({ items, current }: ListProps): VNode {
  const hasControl = useControl();
  return (
    <>
      {grouped(items).map((group) => (
        <section key={group.kind.group} class="group section">
          <div class="row spread">
            <h2>{group.kind.group}</h2>
            {hasControl && group.kind.canDismissAll && group.items.length > 1 && (
              <DialogButton kind="quiet" dialog={(close) => <DismissAll {...{ group, close }} />}>
                Dismiss all
              </DialogButton>
            )}
          </div>
          <Entries items={group.items} current={current} />
        </section>
      ))}
    </>
  );
}

function DismissAll({ group, close }: { group: Group; close: () => void }): VNode {
  // An item that has gained a run since holds something that the person has not seen.
  const hasGrown = (seen: Item): boolean =>
    group.items.some((now) => now.id === seen.id && now.count > seen.count);
  const items = useOpenedWith(group.items).filter((item) => !hasGrown(item));
  const ids = items.map((item) => item.id);
  const runs = items.reduce((sum, item) => sum + item.count, 0);
  const dismiss = async (): Promise<void> => {
    for (let at = 0; at < ids.length; at += MOST_IN_A_REQUEST) {
      await api.dismissAll(ids.slice(at, at + MOST_IN_A_REQUEST));
    }
  };
  return (
    <FormDialog
      title={`Clear ${group.kind.group.toLowerCase()}`}
      submit={`Dismiss ${count(ids.length, "item")}`}
      action={dismiss}
      close={close}
    >
      <p>
        They move to Answered, and{" "}
        {runs > ids.length ? `none of their ${runs} runs starts` : "nothing is run"}.
      </p>
    </FormDialog>
  );
}

export function Entries({ items, current }: ListProps): VNode {
  return (
    <ul>
      {items.map((item) => (
        <li key={item.id}>
          <a
            class="entry"
            href={link("inbox", item.id)}
            aria-current={item.id === current || undefined}
          >
            <span class={`toned ${KINDS[item.kind].tone}`}>
              <Icon name={KINDS[item.kind].icon} />
            </span>
            <div class="grow">
              <div class="row">
                <span class="entry-title">{titleOf(item)}</span>
                {item.count > 1 && <Badge>{count(item.count, "run")}</Badge>}
              </div>
              <div class="meta">
                <ProjectTag name={item.project} />
                <span class="grow clipped">{visible(gist(item))}</span>
                <Ago time={item.updated} />
              </div>
            </div>
          </a>
        </li>
      ))}
    </ul>
  );
}

function gist(item: Item): string {
  if (item.proposal && item.resolution === "withdrawn" && item.remark) {
    return capitalized(item.remark);
  }
  if (item.resolution) return outcomeOf(item);
  if (isSnoozed(item)) return `Until ${moment(item.snoozed_until ?? "")}`;
  if (item.reason) return capitalized(words(item.reason));
  if (item.proposal) return (item.body || item.proposal.rationale).slice(0, 120);
  if (item.kind === "report") return item.rule && !isBuiltIn(item.rule) ? item.rule : "Quick run";
  return item.body === item.title ? item.options.join(" · ") : item.body.slice(0, 120);
}
