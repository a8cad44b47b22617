//! The `slack.reply` action.

use nightdesk_connectors::slack::SlackError;
use nightdesk_core::actions::thread_of;
use nightdesk_core::retry::{LongWait, RetryPolicy, WriteError};
use nightdesk_core::{Result, StepEnd};
use nightdesk_rules::action::SlackReply;
use nightdesk_rules::{Duration, Reason, Time};

use super::StepContext;
use crate::slack;

const RETRY: RetryPolicy = RetryPolicy {
    first_delay: Duration::seconds(1),
    max_delay: Duration::seconds(1),
    long_wait: LongWait::GiveUpAbove(Duration::minutes(5)),
    give_up_after: Duration::minutes(5),
    is_idempotent: false,
};

pub(super) async fn run(context: &mut StepContext, action: &SlackReply) -> Result<Option<StepEnd>> {
    let engine = context.engine.clone();
    let client = match context.unless_stopped(slack::client(&engine)).await {
        Some(Ok(client)) => client,
        Some(Err(invalid)) => {
            return Ok(Some(StepEnd::failed(Reason::Settings, invalid.to_string())));
        }
        None => return Ok(None),
    };
    if !context.mark_running().await? {
        return Ok(None);
    }
    let (channel, thread) = thread_of(&context.run).unwrap_or_default();
    let text = context.run.render(&action.text);
    let posted = tokio::select! {
        posted = client.reply(channel, thread, &text) => posted,
        () = context.controls.stopped() => return Ok(Some(StepEnd::interrupted())),
    };
    match posted {
        Ok(true) => Ok(Some(StepEnd::done("answered in the thread"))),
        Ok(false) => Ok(Some(StepEnd::done("answered in the thread, with as much as Slack takes"))),
        Err(failure) => context.retry_or_fail(write_error(failure, engine.now()), RETRY).await,
    }
}

fn write_error(failure: SlackError, now: Time) -> WriteError {
    match failure {
        SlackError::RateLimited(until) => {
            WriteError::RetryAfter { wait: Some(until.since(now)), message: failure.to_string() }
        }
        SlackError::NoResponse(invalid) | SlackError::Unavailable(invalid) => {
            WriteError::Unknown(invalid.message)
        }
        refusal => WriteError::Refused(refusal.to_string()),
    }
}
