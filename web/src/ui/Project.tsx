import type { VNode } from "preact";
import { queries } from "../api";
import { useQuery } from "../state/queries";
import { Select } from "./Form";

/** Derives the colour from the name, so that it is the same on every device. */
function hueOf(name: string): number {
  return [...name].reduce((hue, letter) => (hue * 31 + letter.charCodeAt(0)) % 360, 7);
}

export function ProjectTag({ name }: { name?: string | null }): VNode | null {
  if (!name) return null;
  return (
    <span class="project" style={{ "--hue": hueOf(name) }}>
      {name}
    </span>
  );
}

interface ProjectSelectProps {
  value?: string | null;
  /** The label of the "no project" option. If absent, there is no such option. */
  none?: string;
  onChange?: (project: string) => void;
}

export function ProjectSelect({ value, none, onChange }: ProjectSelectProps): VNode {
  const available = useQuery(queries.projects).data?.map((project) => project.name) ?? [];
  // Include the current value, because a card keeps a project that was removed from the settings.
  const names = new Set(value ? [...available, value] : available);
  const options = [...names].map((name): [string, string] => [name, name]);
  if (none) options.push(["", none]);
  return <Select label="Project" name="project" {...{ value, options, onChange }} />;
}
