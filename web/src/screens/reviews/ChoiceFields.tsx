import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Decision } from "../../api";
import { Field } from "../../ui/Form";
import { capitalized } from "../../ui/format";
import { Tick, TickGroup } from "../../ui/Ticks";

/** The option for each decision that the person rules on. */
export type Choices = Record<string, string>;

interface ChoiceFieldsProps {
  decisions: Decision[];
  choices: Choices;
  change: (choices: Choices) => void;
}

/** Those in conflict come first. */
export function ChoiceFields({ decisions, choices, change }: ChoiceFieldsProps): VNode {
  const rank = ({ state }: Decision): number => (state === "open" ? 0 : 1);
  return (
    <>
      {decisions
        .toSorted((a, b) => rank(a) - rank(b))
        .map((decision) => (
          <Choice
            key={decision.name}
            decision={decision}
            choose={(option) => change({ ...choices, [decision.name]: option })}
          />
        ))}
    </>
  );
}

interface ChoiceProps {
  decision: Decision;
  choose: (option: string) => void;
}

function Choice({ decision: { name, options }, choose }: ChoiceProps): VNode {
  // One past the last option is the person's own.
  const [picked, setPicked] = useState<number>();
  const tick = (at: number, label: string, hint?: string): VNode => (
    <Tick
      key={at}
      {...{ label, hint }}
      oneOf={`decision ${name}`}
      isOn={picked === at}
      onChange={() => {
        setPicked(at);
        choose(options[at]?.option ?? "");
      }}
    />
  );
  return (
    <TickGroup label={capitalized(name)}>
      {options.map(({ option, reviewers }, at) => tick(at, option, reviewers.join(", ")))}
      {tick(options.length, "An option of my own")}
      {picked === options.length && (
        <Field label="Your option" name="own" onText={(text) => choose(text.trim())} required />
      )}
    </TickGroup>
  );
}
