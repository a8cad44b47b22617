//! One turn of an agent: one process, one prompt, and all that follows from it.

mod calls;
mod conversation;
mod driver;
mod error;
mod events;
mod instructions;
mod spec;

use std::process::Stdio;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::confinement::AgentFolders;
use crate::process::{Launch, ProcessTree};
use crate::{Environment, acp, claude};
pub(crate) use calls::{ToolCall, items};
pub(crate) use conversation::{Conversation, Outbox, Phase, RunningTotal, denial};
use driver::Order;
pub use error::AgentError;
pub use events::{
    Answer, PermissionId, PermissionRequest, Question, TranscriptEntry, TurnEnd, TurnEvent,
};
pub use spec::{BadSessionId, McpServer, Protocol, Session, SessionId, ToolServer, TurnSpec};

/// What a protocol makes of a [`TurnSpec`].
pub(crate) struct Opening {
    pub arguments: Vec<String>,
    pub environment: Environment,
    pub folders: AgentFolders,
    pub conversation: Box<dyn Conversation>,
}

/// The command that continues a conversation in a terminal, if this program's is known.
pub fn interactive_command(
    protocol: Protocol,
    command: &[String],
    session: &SessionId,
) -> Option<Vec<String>> {
    match protocol {
        Protocol::Claude => Some([command, &[format!("--resume={session}")]].concat()),
        Protocol::Acp => acp::interactive_command(command, session),
    }
}

/// One prompt and all the work that follows from it, until the agent is idle and has no
/// background task. Dropping it kills its processes.
#[derive(Debug)]
pub struct Turn {
    orders: mpsc::UnboundedSender<Order>,
    events: mpsc::UnboundedReceiver<TurnEvent>,
    driver: JoinHandle<()>,
    end: Option<TurnEnd>,
}

impl Turn {
    /// Starts the agent program. Must be called inside a Tokio runtime.
    pub fn start(spec: TurnSpec) -> Result<Self, AgentError> {
        let name = spec.command.first().map_or("", String::as_str);
        let missing = || AgentError::ProgramMissing { program: name.to_owned() };
        let program = &spec.environment.find_program(name).ok_or_else(missing)?;
        let instructions = instructions::compose(&spec);
        let Opening { arguments, environment, folders, conversation } = match spec.protocol {
            Protocol::Claude => claude::open(&spec, &instructions)?,
            Protocol::Acp => acp::open(&spec, &instructions)?,
        };
        let launch = Launch {
            program,
            arguments: &arguments,
            folder: &spec.folder,
            environment: &environment,
        };
        let confined = spec.confinement.for_agent(&launch, &folders)?;
        let tree = ProcessTree::spawn(&confined.launch(), &spec.tag, |agent| {
            agent.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
        })?;

        let (orders, inbox) = mpsc::unbounded_channel();
        let (outbox, events) = mpsc::unbounded_channel();
        let driver = tokio::spawn(driver::drive(tree, confined, conversation, inbox, outbox));
        Ok(Self { orders, events, driver, end: None })
    }

    /// The next event; after `Ended`, that one again. Cancel-safe.
    pub async fn next(&mut self) -> TurnEvent {
        let event = self.events.recv().await.unwrap_or_else(|| {
            TurnEvent::Ended(self.end.take().unwrap_or_else(|| TurnEnd::Failed(driver::lost())))
        });
        if let TurnEvent::Ended(end) = &event {
            self.end = Some(end.clone());
        }
        event
    }

    /// Answers a request. Does nothing if it has been answered or withdrawn.
    pub fn answer(&self, id: PermissionId, answer: Answer) {
        let _ = self.orders.send(Order::Answer(id, answer));
    }

    /// Ends a lingering turn's background work, and finishes it with what the agent said last.
    pub fn wrap_up(&self) {
        let _ = self.orders.send(Order::WrapUp);
    }

    /// Interrupts the agent, and signals it if that is not enough. `next` yields the rest.
    pub fn stop(&self) {
        let _ = self.orders.send(Order::Stop);
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.driver.abort();
    }
}
