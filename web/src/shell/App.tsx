import "./shell.css";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect } from "preact/hooks";
import { reads } from "../api";
import { SignIn } from "../screens/sign-in/SignIn";
import { useCell } from "../state/cell";
import { theme } from "../state/device";
import { followChanges } from "../state/live";
import { reportPresence } from "../state/presence";
import { renewPushes } from "../state/push";
import { prefetch, useQuery } from "../state/queries";
import { link, route } from "../state/route";
import { session, useControl } from "../state/session";
import { LinkButton } from "../ui/Button";
import { Empty, Notice } from "../ui/Notice";
import { Pane } from "../ui/Pane";
import { Toasts } from "../ui/Toasts";
import { Banners } from "./Banners";
import { listenForKeys } from "./keys";
import { Navigation } from "./Navigation";
import { Overlays } from "./Overlays";
import { SCREENS } from "./screens";

export function App(): VNode {
  const [first, code] = useCell(route);
  const signedIn = useCell(session);
  const look = useCell(theme);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = look;
  }, [look]);
  return (
    <>
      {signedIn && first !== "pair" ? (
        <Shell key={signedIn.token} />
      ) : (
        <SignIn code={first === "pair" ? code : undefined} />
      )}
      <Toasts />
    </>
  );
}

function Shell(): VNode {
  const [name = "inbox", ...path] = useCell(route);
  const screen = SCREENS.find((screen) => screen.name === name);
  const decisions = useQuery(reads.status).data?.decisions;
  const isBarred = !useControl() && screen?.needsControl;

  useEffect(followChanges, []);
  useEffect(reportPresence, []);
  useEffect(listenForKeys, []);
  useEffect(() => {
    // So that each tab has a last state, even if it is first opened offline.
    [reads.openItems, reads.board, reads.rules(1), reads.tasks(true)(1)].forEach(prefetch);
    // If that fails, the subscription keeps its state, and a banner tells of one that has lapsed.
    renewPushes().catch(() => {});
    return () => void navigator.clearAppBadge?.().catch(() => {});
  }, []);
  useEffect(() => {
    const waiting = decisions ? `(${decisions}) ` : "";
    document.title = `${waiting}${screen?.title ?? "Not found"} · Nightdesk`;
    if (decisions !== undefined) navigator.setAppBadge?.(decisions).catch(() => {});
  }, [screen, decisions]);

  return (
    <div class="shell">
      <Navigation current={screen?.under ?? name} decisions={decisions ?? 0} />
      <main>
        <Banners />
        {isBarred ? (
          <Pane title={screen.title} back={link(screen.under ?? "inbox")}>
            <Notice>This device may only look.</Notice>
          </Pane>
        ) : screen ? (
          <screen.View path={path} />
        ) : (
          <NotFound />
        )}
      </main>
      <Overlays />
    </div>
  );
}

function NotFound(): VNode {
  return (
    <Pane title="Not found">
      <Empty icon="question" title="There is no such page">
        <LinkButton href={link("inbox")}>Go to the Inbox</LinkButton>
      </Empty>
    </Pane>
  );
}
