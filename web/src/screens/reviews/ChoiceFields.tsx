import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Decision } from "../../api";
import { Checkbox, CheckboxGroup } from "../../ui/Checkbox";
import { Field } from "../../ui/Form";
import { capitalize } from "../../ui/format";

/** The option that the user chose, by decision name. */
export type Choices = Record<string, string>;

interface ChoiceFieldsProps {
  decisions: Decision[];
  choices: Choices;
  change: (choices: Choices) => void;
}

/** The radio buttons for each decision. Decisions in conflict come first. */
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
  // The index `options.length` stands for the custom option.
  const [picked, setPicked] = useState<number>();
  const radio = (index: number, label: string, hint?: string): VNode => (
    <Checkbox
      key={index}
      {...{ label, hint }}
      radioGroup={`decision ${name}`}
      isOn={picked === index}
      onChange={() => {
        setPicked(index);
        choose(options[index]?.option ?? "");
      }}
    />
  );
  return (
    <CheckboxGroup label={capitalize(name)}>
      {options.map(({ option, reviewers }, index) => radio(index, option, reviewers.join(", ")))}
      {radio(options.length, "Other")}
      {picked === options.length && (
        <Field label="Your option" name="own" onText={(text) => choose(text.trim())} required />
      )}
    </CheckboxGroup>
  );
}
