import type { VNode } from "preact";
import { reads } from "../api";
import { useQuery } from "../state/queries";
import { Select } from "./Form";

/** Claude Code's names for its newest model of each size. Any other id can be typed. */
export const MODELS = ["opus", "sonnet", "haiku"];

export const EFFORTS = ["low", "medium", "high"];

interface RunnerSelectProps {
  name?: string;
  value?: string;
  /** The label of the choice of no runner, if there is to be one. */
  none?: string;
  onChange?: (runner: string) => void;
}

export function RunnerSelect({ name = "runner", value, none, onChange }: RunnerSelectProps): VNode {
  const known = useQuery(reads.runners).data?.map((runner) => runner.name) ?? [];
  const names = new Set(value ? [...known, value] : known);
  const options = [...names].map((name): [string, string] => [name, name]);
  if (none) options.unshift(["", none]);
  return <Select label="Runner" {...{ name, value, options, onChange }} />;
}
