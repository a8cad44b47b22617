import type { VNode } from "preact";
import { api, type Memory, type MemoryKind, reads, type SavedRule } from "../../api";
import { useFreshQuery } from "../../state/queries";
import { useControl } from "../../state/session";
import { DialogButton } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Field, type Fields, Select } from "../../ui/Form";
import { Empty } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { Rows } from "../../ui/Rows";
import { Text } from "../../ui/Text";

const KINDS: Record<MemoryKind, string> = {
  project: "About a project",
  feedback: "How you want it done",
  user: "About you",
  reference: "Where something is",
};

export function Memories({ rule: { id } }: { rule: SavedRule }): VNode {
  const reading = useFreshQuery(reads.memories(id));
  const taken = reading.data?.map(({ name }) => name.toLowerCase());
  const add = useControl() && (
    <DialogButton icon="plus" dialog={(close) => <MemoryDialog {...{ id, taken, close }} />}>
      Add a memory
    </DialogButton>
  );
  return (
    <Section title="Kept from run to run" actions={add}>
      <Rows
        reading={reading}
        empty={
          <Empty
            icon="edit"
            title="No memories yet"
            hint="A run notes here what was hard to find out, and what your feedback taught it."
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
        {useControl() && (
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
  /** None for a new one, whose name must not be `taken`. */
  memory?: Memory;
  taken?: string[];
  close: () => void;
}

function MemoryDialog({ id, memory, taken, close }: MemoryDialogProps): VNode {
  const save = async (fields: Fields): Promise<void> => {
    const name = memory?.name ?? fields("name");
    if (taken?.includes(name.toLowerCase())) throw new Error(`there is a memory \`${name}\`.`);
    await api.saveMemory(id, name, {
      description: fields("description"),
      kind: fields("kind") as MemoryKind,
      text: fields("text"),
    });
  };
  return (
    <FormDialog title={memory?.name ?? "Add a memory"} submit="Save" action={save} close={close}>
      {!memory && (
        <Field label="Name" name="name" kind="code" hint="Like `release-days`." required />
      )}
      <Field
        label="In one line"
        name="description"
        value={memory?.description}
        hint="Each run sees this line, and opens the rest if it needs to."
        required
      />
      <Select label="Kind" name="kind" value={memory?.kind} options={Object.entries(KINDS)} />
      <Field label="Text" name="text" value={memory?.text} rows={6} required />
    </FormDialog>
  );
}
