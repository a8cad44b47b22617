//! One turn of an agent: one process, one prompt, and all that follows from it.

mod calls;
mod conversation;
mod driver;
mod instructions;
mod lines;
mod spec;

use std::process::Stdio;

use nightdesk_workspace::{
    AgentError, Answer, BoxFuture, Host, PermissionId, Turn, TurnEnd, TurnEvent,
};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::process::{Launch, ProcessTree};
use crate::sandbox::Sandbox;
use crate::{acp, claude};
pub(crate) use calls::{ToolCall, items};
pub(crate) use conversation::{Conversation, Outbox, Phase, RunningTotal, denial};
use driver::Order;
pub(crate) use spec::TOKEN_VARIABLE;
pub use spec::{McpServer, Protocol, TurnSpec};

/// How many events may wait for the caller before the agent's output is no longer read.
const MAX_QUEUED_EVENTS: usize = 64;

/// What a protocol makes of a [`TurnSpec`].
pub(crate) struct Opening {
    pub arguments: Vec<String>,
    pub conversation: Box<dyn Conversation>,
}

/// A turn that runs on this machine. Dropping it kills its processes.
#[derive(Debug)]
pub struct LocalTurn {
    orders: mpsc::UnboundedSender<Order>,
    events: mpsc::Receiver<TurnEvent>,
    driver: JoinHandle<()>,
    end: Option<TurnEnd>,
}

impl LocalTurn {
    /// Starts the agent program.
    pub async fn start(mut spec: TurnSpec) -> Result<Self, AgentError> {
        let program = spec.agent().find_program()?;
        let mut sandbox: Option<Sandbox> = None;
        if let Some(sandbox_spec) = spec.sandbox.clone() {
            let sandbox = sandbox.insert(spec.agent().sandbox(sandbox_spec).await?);
            spec.route_servers(sandbox)?;
            spec.environment = sandbox.environment.clone();
        }
        let environment = spec.turn_environment();
        let instructions = instructions::compose(&spec);
        let Opening { arguments, conversation } = match spec.protocol {
            Protocol::Claude => claude::open(&spec, &instructions)?,
            Protocol::Acp => acp::open(&spec, &instructions),
        };

        let pipes: fn(&mut tokio::process::Command) -> &mut tokio::process::Command =
            |agent| agent.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (tree, sandboxed) = match sandbox {
            Some(mut sandbox) => {
                sandbox.environment = environment;
                let sandboxed = sandbox.wrap(&program, &arguments, &spec.folder)?;
                (ProcessTree::spawn(&sandboxed.launch(), &spec.tag, pipes)?, Some(sandboxed))
            }
            None => {
                let launch = Launch {
                    program: &program,
                    arguments: &arguments,
                    folder: &spec.folder,
                    environment: &environment.with_direct_loopback(),
                };
                (ProcessTree::spawn(&launch, &spec.tag, pipes)?, None)
            }
        };

        let (orders, inbox) = mpsc::unbounded_channel();
        let (outbox, events) = mpsc::channel(MAX_QUEUED_EVENTS);
        let driver = tokio::spawn(driver::drive(tree, sandboxed, conversation, inbox, outbox));
        Ok(Self { orders, events, driver, end: None })
    }
}

impl Turn for LocalTurn {
    fn next(&mut self) -> BoxFuture<'_, TurnEvent> {
        Box::pin(async {
            let event = self.events.recv().await.unwrap_or_else(|| {
                TurnEvent::Ended(self.end.take().unwrap_or_else(|| TurnEnd::Failed(driver::lost())))
            });
            if let TurnEvent::Ended(end) = &event {
                self.end = Some(end.clone());
            }
            event
        })
    }

    fn answer(&self, id: PermissionId, answer: Answer) {
        let _ = self.orders.send(Order::Answer(id, answer));
    }

    fn allow_host(&self, host: Host) {
        let _ = self.orders.send(Order::AllowHost(host));
    }

    fn wrap_up(&self) {
        let _ = self.orders.send(Order::WrapUp);
    }

    fn stop(&self) {
        let _ = self.orders.send(Order::Stop);
    }
}

impl Drop for LocalTurn {
    fn drop(&mut self) {
        self.driver.abort();
    }
}
