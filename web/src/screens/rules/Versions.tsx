import type { VNode } from "preact";
import { type Author, api, type RuleVersion, reads, type SavedRule } from "../../api";
import { useList } from "../../state/queries";
import { useControl } from "../../state/session";
import { Badge } from "../../ui/Badge";
import { DialogButton, More } from "../../ui/Button";
import { FormDialog } from "../../ui/Dialog";
import { Loaded } from "../../ui/Loaded";
import { Ago } from "../../ui/Time";
import { pretty } from "./document";

export const AUTHORS: Record<Author, string> = { person: "you", agent: "an agent", file: "a file" };

export function Versions({ rule }: { rule: SavedRule }): VNode {
  const reading = useList(reads.versions(rule.id));
  return (
    <Loaded reading={reading}>
      {(versions) => (
        <div class="stack tight">
          {versions.map((version) => (
            <Version key={version.version} rule={rule} shown={version} />
          ))}
          <More more={reading.more} />
        </div>
      )}
    </Loaded>
  );
}

function Version({ rule, shown }: { rule: SavedRule; shown: RuleVersion }): VNode {
  const { version, author, created, changes, was_on } = shown;
  const isCurrent = version === rule.version;
  const canRestore = useControl() && !isCurrent && !rule.file;
  const restore = (close: () => void): VNode => (
    <FormDialog
      title={`Go back to version ${version}?`}
      submit="Restore"
      action={() => api.restoreRule(rule.id, version)}
      close={close}
    >
      <p>It is saved again as the newest version.</p>
    </FormDialog>
  );
  return (
    <article class="box stack tight">
      <div class="row wrap">
        <h2>Version {version}</h2>
        <small class="grow">
          by {AUTHORS[author]}, <Ago time={created} />
        </small>
        {!was_on && <Badge>Never on</Badge>}
        {isCurrent && <Badge tone="accent">Current</Badge>}
        {canRestore && <DialogButton dialog={restore}>Restore</DialogButton>}
      </div>
      {changes.map(({ at, before, after }) => (
        <div key={at} class="change code">
          <strong>{at}</strong>
          {before !== null && <del class="bad">− {JSON.stringify(before)}</del>}
          {after !== null && <ins class="good">+ {JSON.stringify(after)}</ins>}
        </div>
      ))}
      <details>
        <summary>The whole rule</summary>
        <pre>{pretty(shown.rule)}</pre>
      </details>
    </article>
  );
}
