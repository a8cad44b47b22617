//! Claude Code over its stream-json protocol, with one process for each turn.

mod arguments;
mod conversation;
mod driver;
mod instructions;
mod tools;
mod wire;

use std::process::Stdio;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::process::{Launch, ProcessTree};
use crate::{AgentError, Answer, PermissionId, TurnEnd, TurnEvent, TurnSpec};
use conversation::Conversation;
use driver::Order;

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
        let launch = Launch {
            program: &spec.environment.find_program(name).ok_or_else(missing)?,
            arguments: &arguments::for_turn(&spec),
            folder: &spec.folder,
            environment: &spec.environment.clone().with(arguments::VARIABLES),
        };
        let tree = ProcessTree::spawn(&launch, &spec.tag, |agent| {
            agent.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
        })?;

        let instructions = instructions::compose(&spec.folder, &spec.commands);
        let conversation = Conversation::open(&instructions, &spec.prompt);
        let (orders, inbox) = mpsc::unbounded_channel();
        let (outbox, events) = mpsc::unbounded_channel();
        let driver = tokio::spawn(driver::drive(tree, conversation, inbox, outbox));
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
