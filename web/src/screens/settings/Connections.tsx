import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, reads, type Settings, type Source } from "../../api";
import { useQuery } from "../../state/queries";
import { Badge, StateBadge } from "../../ui/Badge";
import { DialogButton } from "../../ui/Button";
import { Dialog, FormDialog } from "../../ui/Dialog";
import { Field, Form } from "../../ui/Form";
import { capitalized } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Notice } from "../../ui/Notice";
import { Section } from "../../ui/Pane";
import { Outside, Prose } from "../../ui/Text";
import { textAt, valueAt } from "./config";
import { SERVICES, type Service } from "./services";

export function Connections(): VNode {
  const reading = useQuery(reads.settings);
  const sources = useQuery(reads.status).data?.sources ?? [];
  const others = sources.filter(({ name }) => !SERVICES.some((service) => service.name === name));
  return (
    <>
      <Loaded reading={reading}>
        {(settings) => (
          <ul class="rows">
            {SERVICES.map((service) => (
              <Row
                key={service.name}
                {...{ service, settings }}
                source={sources.find(({ name }) => name === service.name)}
              />
            ))}
          </ul>
        )}
      </Loaded>
      {others.length > 0 && (
        <Section title="Other sources">
          <ul class="rows">
            {others.map((source) => (
              <li key={source.name}>
                <Standing title={source.name} source={source} />
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

interface StandingProps {
  title: string;
  source: Source | undefined;
  isSetUp?: boolean;
}

function Standing({ title, source, isSetUp }: StandingProps): VNode {
  return (
    <div class="grow standing">
      <div class="row">
        <span class="strong">{title}</span>
        {source && <StateBadge state={source.state} />}
        {!source && (
          <Badge tone={isSetUp ? "good" : "plain"}>{isSetUp ? "Set up" : "Not set up"}</Badge>
        )}
      </div>
      {source && (
        <small>
          <Prose text={capitalized(source.message)} />
        </small>
      )}
    </div>
  );
}

interface ServiceProps {
  service: Service;
  settings: Settings;
}

function Row({ service, settings, source }: ServiceProps & { source: Source | undefined }): VNode {
  const { name, title } = service;
  const isSetUp = Boolean(valueAt(settings, name));
  const disconnect = (close: () => void): VNode => (
    <FormDialog
      title={`Disconnect ${title}?`}
      submit="Disconnect"
      isDangerous
      action={() => api.disconnect(name)}
      close={close}
    >
      <p>Nightdesk forgets its token, and whatever depends on {title} stops.</p>
    </FormDialog>
  );
  return (
    <li class="row wrap">
      <Standing {...{ title, source, isSetUp }} />
      {isSetUp && (
        <DialogButton kind="quiet" label={`Disconnect ${title}`} dialog={disconnect}>
          Disconnect
        </DialogButton>
      )}
      <DialogButton
        label={`${isSetUp ? "Change" : "Connect"} ${title}`}
        dialog={(close) => <Connect {...{ service, settings, close }} />}
      >
        {isSetUp ? "Change" : "Connect"}
      </DialogButton>
    </li>
  );
}

function Connect({ service, settings, close }: ServiceProps & { close: () => void }): VNode {
  const [outcome, setOutcome] = useState<string>();
  return (
    <Dialog title={`Connect ${service.title}`} close={close}>
      {outcome ? (
        <Notice tone="good" isUrgent>
          <Prose text={outcome} />
        </Notice>
      ) : (
        <Form
          submit="Try and save"
          action={(fields) => service.connect(fields).then(setOutcome)}
          cancel={close}
        >
          {service.name === "slack" && <SlackManifest />}
          {service.questions.map((question) => (
            <Field
              key={question.name}
              {...question}
              value={textAt(settings, `${service.name}.${question.name}`)}
            />
          ))}
        </Form>
      )}
    </Dialog>
  );
}

function SlackManifest(): VNode {
  const manifest = useQuery(reads.slackManifest).data?.manifest;
  return (
    <div>
      First <Outside href="https://api.slack.com/apps">create a Slack app</Outside> from this
      manifest, and install it.
      <details>
        <summary>The manifest</summary>
        <pre class="box to-copy">{manifest}</pre>
      </details>
    </div>
  );
}
