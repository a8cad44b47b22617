mod draw;

use jiff::tz::TimeZone;
use nightdesk_mobile_schema::{
    Accept, Accepted, AskForBetter, AskedForBetter, Dismiss, DismissAll, InboxFilter, Item, ItemId,
    MarkDone, Page, RunId, Shelf, Snooze,
};
use nightdesk_rules::Invalid;

use super::arguments::{Amount, Moment};
use crate::daemon::{ALL, Daemon};
use crate::failure::{Failure, Result};
use crate::terminal::{Output, confirm_in_words, count};

/// See and answer what waits for you: decisions, and finished work
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nightdesk inbox
  nightdesk inbox show 12
  nightdesk inbox accept 12 --note 'Leave the schema alone.'
  nightdesk inbox accept 13 --answer yes
  nightdesk inbox deny 14 --reason 'Use the test database.'
  nightdesk inbox snooze 15 --until 2h")]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    list: List,
}

#[derive(clap::Args)]
#[command(mut_arg("limit", |limit| limit.help("List the newest N [default: all that are unanswered]")))]
struct List {
    /// List the snoozed items
    #[arg(long)]
    snoozed: bool,
    /// List the answered items
    #[arg(long, conflicts_with = "snoozed")]
    answered: bool,
    /// List the proposals that playbooks withdrew or superseded in the last day
    #[arg(long, conflicts_with_all = ["snoozed", "answered"])]
    cleared: bool,
    #[command(flatten)]
    amount: Amount,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the open items, decisions first (the default)
    List(List),
    /// Show all of an item, and what accepting it would do
    Show {
        /// The item's number
        id: ItemId,
    },
    /// Switch a proposed rule on, run a proposal or a blocked run, retry a failure, answer a question, or allow a request
    #[command(visible_alias = "allow")]
    Accept(Accepting),
    /// Turn an item down, or deny an agent's request
    #[command(visible_alias = "deny")]
    Dismiss {
        /// The item's number, or several
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ItemId>,
        /// Kept with the item; an agent that is denied reads it
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Hide an item for a while
    Snooze {
        /// The item's number
        id: ItemId,
        /// Like `2h` or `2027-01-04 09:00` [default: 08:00 on the next working day]
        #[arg(long, value_name = "TIME")]
        until: Option<Moment>,
    },
    /// Clear an item that you have read or dealt with
    Done {
        /// The item's number
        id: ItemId,
        /// What you did; the Steward or the playbook that proposed it reads this
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Ask a playbook for a better version of its proposal
    Better {
        /// The item's number
        id: ItemId,
        /// What should be different
        note: String,
    },
}

#[derive(clap::Args)]
struct Accepting {
    /// The item's number
    id: ItemId,
    /// Which of its runs to start; may be repeated [default: the oldest]
    #[arg(long = "run", value_name = "N")]
    runs: Vec<RunId>,
    /// Start every run that is folded into it
    #[arg(long, conflicts_with = "runs")]
    all: bool,
    /// The answer to a question
    #[arg(long, value_name = "TEXT")]
    answer: Option<String>,
    /// Replaces the prompt of the task that this starts
    #[arg(long, value_name = "TEXT")]
    brief: Option<String>,
    /// Is added to that prompt
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Allow an agent's request in this project from now on
    #[arg(long)]
    always: bool,
    /// Go through with a deletion that `inbox show` describes
    #[arg(long)]
    confirm: bool,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        let answered: Item = match self.verb.unwrap_or(Verb::List(self.list)) {
            Verb::List(list) => return list.show(&daemon, out),
            Verb::Show { id } => return show(&daemon, id, out),
            Verb::Accept(accepting) => {
                return out.show(&accepting.send(&daemon, out)?, draw::accepted);
            }
            Verb::Better { id, note } => {
                let asked: AskedForBetter =
                    daemon.post(&[&"inbox", &id, &"better"], &AskForBetter { note })?;
                return out.show(&asked, |view, asked| {
                    view.line(format!("Item {id} stays open, and {}.", asked.message))
                });
            }
            Verb::Dismiss { ids, reason } => match ids[..] {
                [id] => daemon.post(&[&"inbox", &id, &"dismiss"], &Dismiss { reason })?,
                _ => {
                    let items: Page<Item> =
                        daemon.post(&[&"inbox", &"dismiss"], &DismissAll { items: ids, reason })?;
                    return out.show(&items, |view, items| {
                        view.line(format!("Dismissed {}.", count(items.items.len(), "item")))
                    });
                }
            },
            Verb::Snooze { id, until } => {
                let until = until.map(|until| until.in_zone(&TimeZone::system())).transpose()?;
                daemon.post(&[&"inbox", &id, &"snooze"], &Snooze { until })?
            }
            Verb::Done { id, note } => {
                daemon.post(&[&"inbox", &id, &"done"], &MarkDone { note })?
            }
        };
        out.show(&answered, draw::answered)
    }
}

fn show(daemon: &Daemon, id: ItemId, out: Output) -> Result {
    let item: Item = daemon.get(&[&"inbox", &id])?;
    match item.review.filter(|_| item.resolution.is_none() && !out.is_json()) {
        Some(review) => out.show(&daemon.get(&[&"reviews", &review])?, super::review::draw::one),
        None => out.show(&item, draw::one),
    }
}

impl List {
    fn show(self, daemon: &Daemon, out: Output) -> Result {
        let (shelf, count) = match self {
            Self { answered: true, .. } => (Shelf::Answered, self.amount.count(out)),
            Self { snoozed: true, .. } => (Shelf::Snoozed, self.amount.or(ALL)),
            Self { cleared: true, .. } => (Shelf::Cleared, self.amount.or(ALL)),
            _ => (Shelf::Open, self.amount.or(ALL)),
        };
        let items = daemon.list(&[&"inbox"], &InboxFilter { state: Some(shelf) }, count)?;
        out.show(&items, |view, items| {
            draw::list(view, shelf, items);
            if shelf == Shelf::Open {
                super::steward::draw_line(view, daemon);
            }
        })
    }
}

impl Accepting {
    fn send(self, daemon: &Daemon, out: Output) -> Result<Accepted> {
        let Self { id, runs, all, answer, brief, note, always, mut confirm } = self;
        let item: Item = daemon.get(&[&"inbox", &id])?;
        let deletion = item.proposal.as_ref().and_then(|facts| facts.confirmation.as_ref());
        if let Some(what) = deletion.filter(|_| !confirm && item.resolution.is_none()) {
            confirm = out.is_interactive()
                && confirm_in_words(&format!("This will {what}. Go on?"))
                    .map_err(Failure::Output)?;
            if !confirm {
                return Err(Invalid::new(
                    format!("nothing was done: accepting would {what}"),
                    "add `--confirm`",
                )
                .into());
            }
        }
        let accept = |runs: &[RunId]| -> Result<Accepted> {
            let runs = Some(runs.to_vec()).filter(|runs| !runs.is_empty());
            let (answer, brief, note) = (answer.clone(), brief.clone(), note.clone());
            daemon.post(
                &[&"inbox", &id, &"accept"],
                &Accept { runs, answer, brief, note, always, confirm },
            )
        };
        if !runs.is_empty() {
            return accept(&runs);
        }
        // An item names only its oldest runs. Those that fold into it from now on stay in it.
        if !all {
            // By name, so that an answer from elsewhere at this moment does not make it two.
            return accept(&item.runs[..item.runs.len().min(1)]);
        }
        let mut left = (item.count as usize).saturating_sub(item.runs.len());
        let mut accepted = accept(&item.runs)?;
        while left > 0 && accepted.item.resolution.is_none() && !accepted.item.runs.is_empty() {
            let next = &accepted.item.runs[..left.min(accepted.item.runs.len())];
            left -= next.len();
            let more = accept(next).map_err(|failure| {
                failure.noting(&format!("{} had started", count(accepted.started.len(), "run")))
            })?;
            accepted.item = more.item;
            accepted.started.extend(more.started);
        }
        Ok(accepted)
    }
}
