//! The task that carries lines between the agent's process and its [`Conversation`].

use std::time::Duration;

use nightdesk_workspace::{
    AgentError, Answer, Host, PermissionId, Refusal, TranscriptEntry, TurnEnd, TurnEvent,
};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::{self, Receiver, Sender, UnboundedReceiver};
use tokio::time::{Instant, sleep_until, timeout};

use super::conversation::{Conversation, Phase};
use super::lines::{Line, Lines, MAX_LINE_MIB};
use crate::process::{ProcessTree, Tail};
use crate::sandbox::{self, Sandboxed};

/// How long to wait for a line that usually follows.
const WAKE_TIME: Duration = Duration::from_secs(2);
/// How long it gets to exit by itself before it is signalled.
const EXIT_TIME: Duration = Duration::from_secs(5);
/// How long to wait for output once it has exited. A stray child may write for ever.
const LAST_LINES_TIME: Duration = Duration::from_millis(500);
const ALIVE_INTERVAL: Duration = Duration::from_secs(3);
const STDERR_BYTES: usize = 2 * 1024;
/// Replies to an agent that does not read them are dropped beyond this many.
const MAX_UNREAD_LINES: usize = 256;

pub(super) enum Order {
    Answer(PermissionId, Answer),
    AllowHost(Host),
    Stop,
    WrapUp,
}

/// For a driver that ended without a word, as when the runtime shuts down.
pub(super) fn lost() -> AgentError {
    AgentError::Died { status: "its output was lost".to_owned(), stderr: String::new() }
}

pub(super) async fn drive(
    mut tree: ProcessTree,
    sandboxed: Option<Sandboxed>,
    conversation: Box<dyn Conversation>,
    orders: UnboundedReceiver<Order>,
    events: Sender<TurnEvent>,
) {
    let child = &mut tree.child;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { return };
    // Writing is a task of its own, so that an agent that does not read cannot block a stop.
    let (to_agent, lines) = mpsc::channel(MAX_UNREAD_LINES);
    tokio::spawn(write_lines(lines, stdin));

    let mut driver = Driver {
        tree,
        sandboxed,
        conversation,
        stdout: Lines::new(stdout),
        to_agent: Some(to_agent),
        orders,
        events,
        last_event: Instant::now(),
    };
    let mut complaints = Tail::new(STDERR_BYTES);
    let status = complaints.record(stderr, driver.run()).await;
    let stderr = complaints.into_text().trim().to_owned();
    let mut start_failure = None;
    if let Some(mut sandboxed) = driver.sandboxed.take() {
        start_failure = sandbox::start_failure(&stderr);
        while let Ok(refusal) = sandboxed.refusals.try_recv() {
            driver.conversation.outbox().events.push(TurnEvent::Refused(refusal));
        }
        sandboxed.close().await;
    }
    let end = driver.conversation.close(&stderr).unwrap_or_else(|| {
        TurnEnd::Failed(start_failure.map_or(AgentError::Died { status, stderr }, Into::into))
    });
    driver.conversation.outbox().events.push(TurnEvent::Ended(end));
    driver.flush().await;
}

async fn write_lines(mut lines: Receiver<Value>, mut stdin: ChildStdin) {
    while let Some(line) = lines.recv().await {
        if stdin.write_all(format!("{line}\n").as_bytes()).await.is_err() {
            return;
        }
    }
}

struct Driver {
    tree: ProcessTree,
    sandboxed: Option<Sandboxed>,
    conversation: Box<dyn Conversation>,
    stdout: Lines<ChildStdout>,
    /// Dropping this closes the agent's stdin, which asks it to exit.
    to_agent: Option<Sender<Value>>,
    orders: UnboundedReceiver<Order>,
    events: Sender<TurnEvent>,
    last_event: Instant,
}

impl Driver {
    /// Gives the exit status in words, once every process has ended and all output is read.
    async fn run(&mut self) -> String {
        /// More than a pipe and the reader's buffer hold, so the agent's own last lines fit.
        const MAX_LAST_BYTES: usize = 2 << 20;
        self.converse().await;
        let status = self.tree.end().await;
        let (mut time_left, mut bytes) = (LAST_LINES_TIME, 0);
        while bytes < MAX_LAST_BYTES && !time_left.is_zero() {
            let began = Instant::now();
            let Ok(Some(line)) = timeout(time_left, self.stdout.next()).await else { break };
            time_left = time_left.saturating_sub(began.elapsed());
            bytes += match &line {
                Line::Whole(line) => line.len() + 1,
                Line::TooLong => MAX_LAST_BYTES,
            };
            self.hear(line);
        }
        status.map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    /// Returns when the agent has exited, or has had its time to.
    async fn converse(&mut self) {
        let (mut phase, mut since) = (Phase::Working, Instant::now());
        loop {
            self.flush().await;
            if phase != self.conversation.phase() {
                (phase, since) = (self.conversation.phase(), Instant::now());
            }
            match phase {
                Phase::Abandoned => return,
                Phase::Over => self.to_agent = None,
                Phase::Working | Phase::Settling | Phase::Stopping => {}
            }
            tokio::select! {
                Some(line) = self.stdout.next() => self.hear(line),
                Some(refusal) = next_refusal(&mut self.sandboxed) => {
                    self.conversation.outbox().events.push(TurnEvent::Refused(refusal));
                }
                Some(order) = self.orders.recv() => self.obey(order),
                () = sleep_until(since + WAKE_TIME), if phase == Phase::Settling => {
                    self.conversation.settle();
                }
                () = sleep_until(since + EXIT_TIME), if matches!(phase, Phase::Stopping | Phase::Over) => return,
                _ = self.tree.child.wait() => return,
            }
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Answer(id, answer) => self.conversation.answer(&id, answer),
            Order::AllowHost(host) => {
                if let Some(sandboxed) = &self.sandboxed {
                    sandboxed.proxy.policy.allow(host);
                }
            }
            Order::Stop => self.conversation.stop(),
            Order::WrapUp => self.conversation.wrap_up(),
        }
    }

    fn hear(&mut self, line: Line) {
        let Line::Whole(line) = line else {
            let text =
                format!("A message of the agent's was over {MAX_LINE_MIB} MiB, and is left out.");
            return self
                .conversation
                .outbox()
                .say(TranscriptEntry::ToolResult { text, is_error: true });
        };
        if let Err(error) = self.conversation.hear(&line) {
            // The error's own text can quote the line, which may hold a secret.
            return tracing::debug!(kind = ?error.classify(), "skipped a line of the agent");
        }
        let events = &mut self.conversation.outbox().events;
        if events.is_empty() && self.last_event.elapsed() >= ALIVE_INTERVAL {
            events.push(TurnEvent::Alive);
        }
    }

    /// Sending fails only when the other side is gone, which `converse` notices by itself.
    async fn flush(&mut self) {
        let outbox = self.conversation.outbox();
        for line in outbox.to_agent.drain(..) {
            if let Some(to_agent) = &self.to_agent {
                let _ = to_agent.try_send(line);
            }
        }
        for event in std::mem::take(&mut outbox.events) {
            self.last_event = Instant::now();
            let _ = self.events.send(event).await;
        }
    }
}

async fn next_refusal(sandboxed: &mut Option<Sandboxed>) -> Option<Refusal> {
    sandboxed.as_mut()?.refusals.recv().await
}
