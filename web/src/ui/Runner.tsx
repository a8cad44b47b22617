import type { VNode } from "preact";
import { queries } from "../api";
import { useQuery } from "../state/queries";
import { Select } from "./Form";

/** Claude Code's aliases for its latest models. The user can type any other model id. */
export const MODELS = ["opus", "sonnet", "haiku"];

export const EFFORTS = ["low", "medium", "high"];

interface RunnerSelectProps {
  name?: string;
  value?: string;
  /** The label of the "no runner" option. If absent, there is no such option. */
  none?: string;
  onChange?: (runner: string) => void;
}

export function RunnerSelect({ name = "runner", value, none, onChange }: RunnerSelectProps): VNode {
  const available = useQuery(queries.runners).data?.map((runner) => runner.name) ?? [];
  const names = new Set(value ? [...available, value] : available);
  const options = [...names].map((name): [string, string] => [name, name]);
  if (none) options.unshift(["", none]);
  return <Select label="Runner" {...{ name, value, options, onChange }} />;
}
