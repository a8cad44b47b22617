import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, reads } from "../../api";
import { useQuery } from "../../state/queries";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Field, type Fields, Form } from "../../ui/Form";
import { Loaded } from "../../ui/Loaded";
import { Text } from "../../ui/Text";
import { DraftProgress } from "../rules/DraftProgress";

interface RewriteProps {
  instructions: string;
  runner?: string;
  /** Puts them in the form, and saves nothing. */
  use: (instructions: string) => void;
  close: () => void;
}

export function RewriteDialog(props: RewriteProps): VNode {
  const { instructions, runner, close } = props;
  const [wish, setWish] = useState("");
  const [id, setId] = useState<number>();
  const start = async (fields: Fields): Promise<void> =>
    setId((await api.startDraft({ wish: fields("wish"), instructions, runner })).id);
  return (
    <Dialog title="Have it rewritten" close={close}>
      {id === undefined ? (
        <Form submit="Rewrite" action={start} cancel={close}>
          <Field
            label="What should change?"
            name="wish"
            value={wish}
            onText={setWish}
            rows={4}
            hint="You read the result first, and only Save changes the playbook."
            required
            autofocus
          />
        </Form>
      ) : (
        <Rewritten {...props} id={id} again={() => setId(undefined)} />
      )}
    </Dialog>
  );
}

function Rewritten(props: RewriteProps & { id: number; again: () => void }): VNode {
  const { id, instructions, use, again, close } = props;
  const take = async (fields: Fields): Promise<void> => {
    use(fields("instructions"));
    close();
  };
  return (
    <Loaded reading={useQuery(reads.draft(id))}>
      {(draft) =>
        draft.state === "done" ? (
          <Form submit="Use these" action={take} cancel={close}>
            <Field
              label="Rewritten"
              name="instructions"
              value={draft.instructions}
              rows={12}
              required
            />
            <details>
              <summary>As they are now</summary>
              <Text text={instructions} />
            </details>
          </Form>
        ) : (
          <>
            <DraftProgress draft={draft} />
            {draft.state !== "working" && <Button onClick={again}>Try again</Button>}
          </>
        )
      }
    </Loaded>
  );
}
