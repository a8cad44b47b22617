import type { VNode } from "preact";
import { api, type Memory, type MemoryKind, queries, type SavedRule } from "../../api";
import { useFreshQuery } from "../../state/queries";
import { useHasControl } from "../../state/session";
import { DialogButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field, type Fields, Select } from "../../ui/Form";
import { EmptyState } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { Rows } from "../../ui/Rows";
import { Text } from "../../ui/Text";

const KINDS: Record<MemoryKind, string> = {
  project: "About a project",
  feedback: "Your preferences",
  user: "About you",
  reference: "Reference",
};

export function Memories({ rule: { id } }: { rule: SavedRule }): VNode {
  const result = useFreshQuery(queries.memories(id));
  const existingNames = result.data?.map(({ name }) => name.toLowerCase());
  const add = useHasControl() && (
    <DialogButton
      icon="plus"
      dialog={(close) => <MemoryDialog {...{ id, existingNames, close }} />}
    >
      Add a memory
    </DialogButton>
  );
  return (
    <Section title="Memories kept between runs" actions={add}>
      <Rows
        result={result}
        empty={
          <EmptyState
            icon="edit"
            title="No memories yet"
            hint="Runs save useful findings here, and what they learn from your feedback."
          />
        }
        row={(memory) => <Row key={memory.name} id={id} memory={memory} />}
      />
    </Section>
  );
}

function Row({ id, memory }: { id: string; memory: Memory }): VNode {
  const { name, description, kind, text } = memory;
  const remove = (close: () => void): VNode => (
    <FormDialog
      title={`Delete “${name}”?`}
      submit="Delete"
      isDangerous
      action={() => api.deleteMemory(id, name)}
      close={close}
    />
  );
  return (
    <li>
      <div class="row">
        <div class="grow">
          <div class="strong">{description}</div>
          <small>{KINDS[kind]}</small>
        </div>
        {useHasControl() && (
          <>
            <DialogButton
              kind="quiet"
              icon="edit"
              label={`Edit ${name}`}
              dialog={(close) => <MemoryDialog {...{ id, memory, close }} />}
            />
            <DialogButton kind="quiet" icon="trash" label={`Delete ${name}`} dialog={remove} />
          </>
        )}
      </div>
      <details>
        <summary class="code">{name}</summary>
        <Text text={text} />
      </details>
    </li>
  );
}

interface MemoryDialogProps {
  id: string;
  /** Undefined when adding a memory, whose name must not be in `existingNames`. */
  memory?: Memory;
  existingNames?: string[];
  close: () => void;
}

function MemoryDialog({ id, memory, existingNames, close }: MemoryDialogProps): VNode {
  const save = async (fields: Fields): Promise<void> => {
    const name = memory?.name ?? fields("name");
    if (existingNames?.includes(name.toLowerCase()))
      throw new Error(`a memory named \`${name}\` already exists.`);
    await api.saveMemory(id, name, {
      description: fields("description"),
      kind: fields("kind") as MemoryKind,
      text: fields("text"),
    });
  };
  return (
    <FormDialog title={memory?.name ?? "Add a memory"} submit="Save" action={save} close={close}>
      {!memory && (
        <Field label="Name" name="name" kind="code" hint="For example, `release-days`." required />
      )}
      <Field
        label="Summary"
        name="description"
        value={memory?.description}
        hint="One line. Every run sees the summary, and reads the full text if needed."
        required
      />
      <Select label="Kind" name="kind" value={memory?.kind} options={Object.entries(KINDS)} />
      <Field label="Text" name="text" value={memory?.text} rows={6} required />
    </FormDialog>
  );
}
