import type { VNode } from "preact";
import type { Item, Proposal, Risk } from "../../api";
import { link } from "../../state/route";
import { Badge } from "../../ui/Badge";
import { percent } from "../../ui/format";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { Prose, Text } from "../../ui/Text";

const RISKS: Record<Risk, string> = {
  publishing: "Publishes",
  shared_branch: "Shared branch",
  destructive: "Destructive",
  money: "Money",
  people: "Writes to people",
  secrets: "Secrets",
};

/** What a model says for its proposal, and what the daemon says against starting it. */
export function Reasoning({ item, proposal }: { item: Item; proposal: Proposal }): VNode {
  const { rationale, confidence, risks, waits_because, card, ticket, repeats, note } = proposal;
  const waits = !item.resolution && proposal.button === "start" && waits_because;
  return (
    <>
      <Section title="Why">
        <Text text={rationale} />
        <div class="meta">
          {typeof confidence === "number" && <span>{percent(confidence)} sure, it says</span>}
          {ticket && <span>Ticket {ticket}</span>}
          {card && <a href={link("board", card)}>Card {card}</a>}
          {repeats && <a href={link("inbox", repeats)}>Repeats item {repeats}</a>}
          {risks.map((risk) => (
            <Badge key={risk} tone="warn">
              {RISKS[risk]}
            </Badge>
          ))}
        </div>
      </Section>
      {waits && (
        <Notice tone={risks.length > 0 ? "warn" : "plain"}>
          <Prose text={`It waits for you, since ${waits}.`} />
        </Notice>
      )}
      {note && (
        <Section title="You asked for a better one">
          <Text text={note} />
        </Section>
      )}
      {item.brief && (
        <Section title="The agent's brief">
          <div class="box">
            <Text text={item.brief} />
          </div>
        </Section>
      )}
    </>
  );
}
