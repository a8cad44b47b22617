//! How the connection to Slack is doing, and what that means for a rule.

use std::sync::Arc;

use nightdesk_connectors::slack::{Account, Channel, Client, Failure, State};
use nightdesk_mobile_schema::{Source, SourceState};
use nightdesk_rules::{Action, Family, Invalid, Rule, Time, shorten};

use super::{NAME, is_needed};
use crate::live::Live;

#[derive(Default)]
pub(crate) struct Standing {
    pub(super) setup: Setup,
    pub(super) link: State,
    pub(super) last_heard: Option<Time>,
    /// Why the bot token was last refused.
    pub(super) signed_out: Option<Invalid>,
    /// Why history could not be read, and when that is tried again.
    pub(super) behind: Option<(Failure, Time)>,
    /// Those that the bot is in, once they have been listed.
    pub(super) channels: Option<Vec<Channel>>,
}

#[derive(Clone, Default)]
pub(super) enum Setup {
    #[default]
    Unread,
    Absent,
    Unusable(Invalid),
    Ready(Arc<Client>),
}

impl Standing {
    pub(super) fn new(setup: Setup) -> Self {
        Self { setup, ..Self::default() }
    }

    pub(super) fn client(&self) -> Result<Arc<Client>, Invalid> {
        match &self.setup {
            Setup::Ready(client) => Ok(client.clone()),
            Setup::Unusable(why) => Err(why.clone()),
            Setup::Absent | Setup::Unread => Err(not_connected()),
        }
    }

    /// Its line among the sources, if it is set up or a rule listens to it.
    pub fn listed(&self, live: &Live) -> Option<Source> {
        let is_set_up = live.config.slack.is_some() || matches!(self.setup, Setup::Ready(_));
        (is_set_up || is_needed(live)).then(|| self.source())
    }

    pub(super) fn source(&self) -> Source {
        use SourceState::{Connected, Connecting, Failing, RateLimited};
        let state_of = |failure: &Failure| match failure {
            Failure::RateLimited(_) => RateLimited,
            _ => Failing,
        };
        let (state, message, next_attempt) = match (&self.setup, &self.link) {
            (Setup::Absent, _) => (Failing, not_connected().to_string(), None),
            (Setup::Unusable(why), _) => (Failing, why.to_string(), None),
            (_, State::Connecting) => (Connecting, "opening a socket".into(), None),
            (_, State::Down { failure, next_attempt }) => {
                (state_of(failure), failure.to_string(), Some(*next_attempt))
            }
            (_, State::Connected { account, .. }) => match (&self.signed_out, &self.behind) {
                (Some(why), behind) => (Failing, why.to_string(), behind.as_ref().map(|b| b.1)),
                (None, Some((failure, next_attempt))) => {
                    let message =
                        format!("events arrive, but missed ones cannot be read: {failure}");
                    (state_of(failure), message, Some(*next_attempt))
                }
                (None, None) => {
                    let rivalry = self.rivalry().map(|why| format!("; {why}"));
                    (Connected, self.summary(account) + &rivalry.unwrap_or_default(), None)
                }
            },
        };
        Source { name: NAME.into(), state, message, last_success: self.last_heard, next_attempt }
    }

    /// What about Slack keeps `rule` from doing its job.
    pub fn warnings(&self, rule: &Rule) -> Vec<String> {
        if rule.trigger.family() != Family::Slack {
            return Vec::new();
        }
        let source = self.source();
        let is_down = matches!(source.state, SourceState::Failing | SourceState::RateLimited);
        let rivalry = self.rivalry().as_ref().map(Invalid::to_string);
        let mut warnings = Vec::from_iter(is_down.then_some(source.message).or(rivalry));
        if let State::Connected { account, .. } = &self.link {
            warnings.extend(account.check_scopes().err().map(|lack| lack.to_string()));
        }
        if matches!(&self.link, State::Connected { account, .. } if !account.can_post())
            && rule.all_steps().any(|step| matches!(step.action, Action::SlackReply(_)))
        {
            warnings.push(cannot_post());
        }
        // A direct message needs no invitation, and is named after its sender.
        let Some(channels) = self.channels.as_ref().filter(|_| rule.trigger.kind != "slack.dm")
        else {
            return warnings;
        };
        let names = rule.when.asks_for("channel_name").into_iter().filter(|wanted| {
            !channels.iter().flat_map(|one| &one.name).any(|name| name.to_lowercase() == *wanted)
        });
        let ids = rule.when.asks_for("channel").into_iter();
        let ids =
            ids.filter(|wanted| !channels.iter().any(|one| one.id.eq_ignore_ascii_case(wanted)));
        let absent = names.map(|name| format!("#{name}")).chain(ids.map(str::to_uppercase));
        warnings.extend(absent.map(|channel| {
            format!("the Slack bot is not in {channel}, so nothing comes from there: invite it with `/invite`")
        }));
        warnings
    }

    fn summary(&self, account: &Account) -> String {
        let who = format!("signed in as @{} in {}", account.user, account.team);
        let Some(channels) = &self.channels else { return who };
        let names = channels.iter().filter(|one| !one.is_direct()).flat_map(|one| &one.name);
        let names: Vec<_> = names.map(|name| format!("#{name}")).collect();
        match names.is_empty() {
            true => format!("{who}, and in no channel yet"),
            false => format!("{who}, listening in {}", shorten(&names.join(", "), 200)),
        }
    }

    pub(super) fn rivalry(&self) -> Option<Invalid> {
        matches!(self.link, State::Connected { strangers: 1.., .. }).then(|| {
            Invalid::new(
                "Slack counts more sockets than ours, so unless the daemon had just crashed, \
                 another program takes a share of the events",
                "stop it, or give each its own Slack app",
            )
        })
    }

    /// For tokens that have just worked: what is wrong all the same, or else what works.
    pub(super) fn finding(&self, account: &Account) -> Result<String, Invalid> {
        match (&self.link, &self.behind, self.rivalry()) {
            (State::Down { failure, .. }, ..) | (_, Some((failure, _)), _) => {
                Err(failure.clone().into())
            }
            (.., Some(rivalry)) => Err(rivalry),
            _ => Ok(self.summary(account)),
        }
    }
}

pub(super) fn cannot_post() -> String {
    "`slack.reply` will fail, since the bot token lacks the scope chat:write: add it in the app's \
     settings, and install the app again"
        .into()
}

pub(super) fn not_connected() -> Invalid {
    Invalid::new("Slack is not connected", "run `nightdesk connect slack`")
}
