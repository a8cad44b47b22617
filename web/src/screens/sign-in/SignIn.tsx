import "./sign-in.css";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api } from "../../api";
import { asError } from "../../api/errors";
import { explain } from "../../state/actions";
import { useCell } from "../../state/cell";
import { guessDeviceName, isIos } from "../../state/device";
import { keepingPushes } from "../../state/push";
import { link, redirect, route } from "../../state/route";
import { session, wasRevoked } from "../../state/session";
import { Field, Form } from "../../ui/Form";
import { Notice } from "../../ui/Notice";
import { Prose } from "../../ui/Text";

async function pair(code: string, name: string): Promise<void> {
  const { token, device } = await api.redeem({ code, name });
  const signIn = (): void => {
    wasRevoked.set(false);
    session.set({ token, role: device.role, deviceId: device.id });
  };
  // The device that this browser was until now would stay in the list for good.
  if (session.value) await keepingPushes(() => api.signOut().then(signIn, signIn));
  else signIn();
  if (route.value[0] === "pair") redirect(link("inbox"));
}

/** `code` comes from a link, and is used at once. */
export function SignIn({ code }: { code: string | undefined }): VNode {
  const [failure, setFailure] = useState<string>();
  const isRevoked = useCell(wasRevoked);
  useEffect(() => {
    document.title = "Sign in · Nightdesk";
    if (!code) return;
    setFailure(undefined);
    pair(code, guessDeviceName()).catch((thrown: unknown) => {
      // A link that was used before leads a browser that is signed in to its Inbox.
      if (session.value) redirect(link("inbox"));
      else setFailure(explain(asError(thrown)));
    });
  }, [code]);

  return (
    <main class="sign-in stack">
      <img src="/icon.svg" alt="" width="52" height="52" />
      <h1 class="headline">Sign in to Nightdesk</h1>
      {code && !failure ? (
        <p class="muted">Pairing this device…</p>
      ) : (
        <>
          <p class="muted">
            <Prose text="Run `nightdesk pair` where Nightdesk runs, or open Settings, Devices on a device that is signed in. Then type the code here." />
          </p>
          {isRevoked && <Notice tone="warn">This device was signed out. Pair it again.</Notice>}
          {failure && (
            <Notice tone="bad" isUrgent>
              <Prose text={failure} />
            </Notice>
          )}
          <Form
            submit="Sign in"
            action={(fields) => {
              setFailure(undefined);
              return pair(fields("code"), fields("name"));
            }}
          >
            <Field label="Code" name="code" kind="code" placeholder="XXXX-XXXX" required />
            <Field label="Name of this device" name="name" value={guessDeviceName()} required />
          </Form>
          {isIos && (
            <small>
              For pushes, add this page to the Home Screen first, and type the code in there.
            </small>
          )}
        </>
      )}
    </main>
  );
}
