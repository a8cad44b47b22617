//! The task that carries lines between the agent's process and its [`Conversation`].

use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Split};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout};

use super::conversation::{Conversation, Phase};
use crate::confinement::Confined;
use crate::process::{ProcessTree, Tail};
use crate::{AgentError, Answer, PermissionId, TurnEnd, TurnEvent};

/// How long to wait for a line that usually follows.
const WAKE_TIME: Duration = Duration::from_secs(2);
/// How long it gets to exit by itself before it is signalled.
const EXIT_TIME: Duration = Duration::from_secs(5);
/// How long to wait for another line once it has exited.
const LAST_LINE_TIME: Duration = Duration::from_millis(500);
const ALIVE_INTERVAL: Duration = Duration::from_secs(3);
const STDERR_BYTES: usize = 2 * 1024;

pub(super) enum Order {
    Answer(PermissionId, Answer),
    Stop,
    WrapUp,
}

/// For a driver that ended without a word, as when the runtime shuts down.
pub(super) fn lost() -> AgentError {
    AgentError::Died { status: "its output was lost".to_owned(), stderr: String::new() }
}

pub(super) async fn drive(
    mut tree: ProcessTree,
    confined: Confined,
    conversation: Box<dyn Conversation>,
    orders: UnboundedReceiver<Order>,
    events: UnboundedSender<TurnEvent>,
) {
    let child = &mut tree.child;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { return };
    // Writing is a task of its own, so that an agent that does not read cannot block a stop.
    let (to_agent, lines) = unbounded_channel();
    tokio::spawn(write_lines(lines, stdin));

    let stdout = BufReader::new(stdout).split(b'\n');
    let (to_agent, last_event) = (Some(to_agent), Instant::now());
    let mut driver = Driver { tree, conversation, stdout, to_agent, orders, events, last_event };
    let mut complaints = Tail::new(STDERR_BYTES);
    let status = complaints.record(stderr, driver.run()).await;
    let stderr = complaints.into_text().trim().to_owned();
    let end = driver.conversation.close(&stderr).unwrap_or_else(|| {
        TurnEnd::Failed(match confined.failure_to_start(&stderr) {
            Some(error) => error.into(),
            None => AgentError::Died { status, stderr },
        })
    });
    driver.conversation.outbox().events.push(TurnEvent::Ended(end));
    driver.flush();
}

async fn write_lines(mut lines: UnboundedReceiver<Value>, mut stdin: ChildStdin) {
    while let Some(line) = lines.recv().await {
        if stdin.write_all(format!("{line}\n").as_bytes()).await.is_err() {
            return;
        }
    }
}

struct Driver {
    tree: ProcessTree,
    conversation: Box<dyn Conversation>,
    stdout: Split<BufReader<ChildStdout>>,
    /// Dropping this closes the agent's stdin, which asks it to exit.
    to_agent: Option<UnboundedSender<Value>>,
    orders: UnboundedReceiver<Order>,
    events: UnboundedSender<TurnEvent>,
    last_event: Instant,
}

impl Driver {
    /// Gives the exit status in words, once every process has ended and all output is read.
    async fn run(&mut self) -> String {
        self.converse().await;
        let status = self.tree.end().await;
        while let Ok(Ok(Some(line))) = timeout(LAST_LINE_TIME, self.stdout.next_segment()).await {
            self.hear(&line);
        }
        status.map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    /// Returns when the agent has exited, or has had its time to.
    async fn converse(&mut self) {
        let (mut phase, mut since) = (Phase::Working, Instant::now());
        loop {
            self.flush();
            if phase != self.conversation.phase() {
                (phase, since) = (self.conversation.phase(), Instant::now());
            }
            match phase {
                Phase::Abandoned => return,
                Phase::Over => self.to_agent = None,
                Phase::Working | Phase::Settling | Phase::Stopping => {}
            }
            tokio::select! {
                Ok(Some(line)) = self.stdout.next_segment() => self.hear(&line),
                Some(order) = self.orders.recv() => match order {
                    Order::Answer(id, answer) => self.conversation.answer(&id, answer),
                    Order::Stop => self.conversation.stop(),
                    Order::WrapUp => self.conversation.wrap_up(),
                },
                () = sleep_until(since + WAKE_TIME), if phase == Phase::Settling => {
                    self.conversation.settle();
                }
                () = sleep_until(since + EXIT_TIME), if matches!(phase, Phase::Stopping | Phase::Over) => return,
                _ = self.tree.child.wait() => return,
            }
        }
    }

    fn hear(&mut self, line: &[u8]) {
        if let Err(error) = self.conversation.hear(line) {
            // The error's own text can quote the line, which may hold a secret.
            return tracing::debug!(kind = ?error.classify(), "skipped a line of the agent");
        }
        let events = &mut self.conversation.outbox().events;
        if events.is_empty() && self.last_event.elapsed() >= ALIVE_INTERVAL {
            events.push(TurnEvent::Alive);
        }
    }

    /// Sending fails only when the other side is gone, which `converse` notices by itself.
    fn flush(&mut self) {
        let outbox = self.conversation.outbox();
        for line in outbox.to_agent.drain(..) {
            if let Some(to_agent) = &self.to_agent {
                let _ = to_agent.send(line);
            }
        }
        for event in outbox.events.drain(..) {
            self.last_event = Instant::now();
            let _ = self.events.send(event);
        }
    }
}
