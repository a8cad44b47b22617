import type { VNode } from "preact";
import { api, type PushSetup, reads } from "../../api";
import { say } from "../../state/actions";
import { isIos } from "../../state/device";
import { canPush, startPushes, stopPushes } from "../../state/push";
import { useQuery } from "../../state/queries";
import { session, useControl } from "../../state/session";
import { ActionButton } from "../../ui/Button";
import { capitalized } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { SwitchRow } from "../../ui/Switch";
import { Prose } from "../../ui/Text";
import { Ago } from "../../ui/Time";

function whyNot(): string {
  if (!isSecureContext) {
    return "Pushes need an HTTPS address, such as the one from `tailscale serve` or a reverse proxy.";
  }
  return isIos
    ? "For pushes, choose Share, then Add to Home Screen, and pair the app that this makes."
    : "This browser has no Web Push. The ntfy app can take its place.";
}

export function Notifications(): VNode {
  const reading = useQuery(reads.pushSetup);
  if (canPush) return <Loaded reading={reading}>{(setup) => <Shown setup={setup} />}</Loaded>;
  return (
    <Notice>
      <Prose text={whyNot()} />
    </Notice>
  );
}

async function test(): Promise<void> {
  const [push] = (await api.testPush(session.value?.deviceId)).items;
  if (push?.state !== "sent") throw new Error(push?.message ?? "the push was not sent.");
  say("The push service took it. It should show in a moment.");
}

function Shown({ setup }: { setup: PushSetup }): VNode {
  const { subscription } = setup;
  const hasLapsed = subscription?.state === "expired" || Notification.permission !== "granted";
  const isOn = Boolean(subscription) && !hasLapsed;
  const hasControl = useControl();
  return (
    <div class="box stack">
      <SwitchRow
        label="Pushes on this device"
        hint="For decisions, failures and sources that stop working."
        isOn={isOn}
        flip={() => (isOn ? stopPushes() : startPushes(setup))}
      />
      {subscription && hasLapsed && (
        <Notice tone="warn">Pushes to this device have stopped. Switch them on again.</Notice>
      )}
      {isOn && subscription?.message && (
        <Notice tone="warn">
          <Prose text={capitalized(subscription.message)} />
        </Notice>
      )}
      {isOn && (
        <div class="row spread">
          <small>
            Last push:{" "}
            {subscription?.last_sent ? <Ago time={subscription.last_sent} /> : "none yet"}
          </small>
          {hasControl && <ActionButton action={test}>Send a test</ActionButton>}
        </div>
      )}
    </div>
  );
}
