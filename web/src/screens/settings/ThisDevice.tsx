import type { VNode } from "preact";
import { api, reads } from "../../api";
import { useCell } from "../../state/cell";
import { type Theme, theme } from "../../state/device";
import { useQuery } from "../../state/queries";
import { session, useControl, wasRevoked } from "../../state/session";
import { DialogButton } from "../../ui/Button";
import { Choices } from "../../ui/Choices";
import { FormDialog } from "../../ui/Dialog";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { Notifications } from "./Notifications";

const THEMES: [Theme, string][] = [
  ["system", "System"],
  ["light", "Light"],
  ["dark", "Dark"],
];

async function signOut(): Promise<void> {
  await api.signOut();
  session.set(null);
  wasRevoked.set(false);
}

export function ThisDevice(): VNode {
  const version = useQuery(reads.status).data?.version;
  const confirm = (close: () => void): VNode => (
    <FormDialog title="Sign out here?" submit="Sign out" isDangerous action={signOut} close={close}>
      <p>This device gets no more pushes, and needs a new code to sign in again.</p>
    </FormDialog>
  );
  return (
    <>
      {!useControl() && <Notice>This device may look and get pushes, but change nothing.</Notice>}
      <Section title="Notifications">
        <Notifications />
      </Section>
      <Section title="Theme">
        <Choices
          label="Theme"
          options={THEMES}
          value={useCell(theme)}
          choose={(one) => theme.set(one)}
        />
      </Section>
      <div class="row spread">
        <DialogButton dialog={confirm}>Sign out</DialogButton>
        {version && <small>Nightdesk {version}</small>}
      </div>
    </>
  );
}
