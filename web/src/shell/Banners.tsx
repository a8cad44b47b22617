import type { VNode } from "preact";
import { reads } from "../api";
import { useCell } from "../state/cell";
import { isOffline, lastHeard, reconnect } from "../state/live";
import { useQuery } from "../state/queries";
import { link } from "../state/route";
import { Ago } from "../ui/Time";

/** What holds for every screen. */
export function Banners(): VNode {
  const status = useQuery(reads.status).data;
  const subscription = useQuery(reads.pushSetup).data?.subscription;
  return (
    <div role="status">
      {useCell(isOffline) && <Offline />}
      {status?.enabled === false && <p class="banner warn">All rules are paused.</p>}
      {subscription?.state === "expired" && (
        <p class="banner warn">
          Pushes to this device have stopped. <a href={link("settings")}>Switch them on</a>
        </p>
      )}
      {status?.demo && <p class="banner accent">This is a demo: all that you see is a sample.</p>}
    </div>
  );
}

function Offline(): VNode {
  const heard = useCell(lastHeard);
  return (
    <p class="banner warn">
      <strong>Offline.</strong> Showing the last state
      {heard && (
        <span aria-live="off">
          , from <Ago time={heard} />
        </span>
      )}
      .{" "}
      <button type="button" onClick={reconnect}>
        Retry
      </button>
    </p>
  );
}
