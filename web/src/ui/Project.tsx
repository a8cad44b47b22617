import type { VNode } from "preact";
import { reads } from "../api";
import { useQuery } from "../state/queries";
import { Select } from "./Form";

/** A project has the same colour on every device, since it comes from the name. */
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
  /** The label of the choice of no project, if there is to be one. */
  none?: string;
  onChange?: (project: string) => void;
}

export function ProjectSelect({ value, none, onChange }: ProjectSelectProps): VNode {
  const known = useQuery(reads.projects).data?.map((project) => project.name) ?? [];
  // A card keeps its project after that has left the settings.
  const names = new Set(value ? [...known, value] : known);
  const options = [...names].map((name): [string, string] => [name, name]);
  if (none) options.push(["", none]);
  return <Select label="Project" name="project" {...{ value, options, onChange }} />;
}
