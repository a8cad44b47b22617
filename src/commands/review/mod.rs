pub(super) mod draw;

use std::path::{Component, Path, PathBuf};

use nightdesk_mobile_schema::{
    NewReview, NewRuling, Page, Review, ReviewFile, ReviewId, ReviewState, Verdict,
};
use nightdesk_rules::action::ReviewMode;
use nightdesk_rules::{Invalid, ProjectName};

use super::arguments::{Amount, one_of, pair};
use super::waiting::{Patience, Standing, check_is_done};
use crate::daemon::Daemon;
use crate::failure::Result;
use crate::files::{read_prose, write_new};
use crate::terminal::{Output, count};

/// Put one decision before a panel of agents, and rule where they disagree
#[derive(clap::Args)]
#[command(
    visible_alias = "reviews",
    after_help = "\
Examples:
  nightdesk review storage.md --mode tech-stack --runners claude,opencode
  nightdesk review decide 2 another-round --note 'We have one machine.'
  nightdesk review decide 2 choose --option database=SQLite
  nightdesk review export 2 storage-review"
)]
pub struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    start: Start,
    #[command(flatten)]
    amount: Amount,
}

#[derive(clap::Args)]
struct Start {
    /// The file that says what is to be decided; `-` is standard input
    #[arg(value_name = "TOPIC")]
    topic: Option<PathBuf>,
    /// Which roles review it [default: architecture]
    #[arg(long, requires = "topic", value_parser = one_of::<ReviewMode>(&["architecture", "tech-stack", "debugging"]))]
    mode: Option<ReviewMode>,
    /// `auto` (the default), `all`, or names with commas between them
    #[arg(long, requires = "topic", value_name = "NAMES", value_delimiter = ',')]
    runners: Vec<String>,
    /// The project whose files the reviewers may read
    #[arg(long, requires = "topic", value_name = "NAME")]
    project: Option<ProjectName>,
    /// How long each reviewer may take [default: 10m]
    #[arg(long, requires = "topic", value_name = "DURATION")]
    timeout: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the reviews (the default without a topic)
    List(Amount),
    /// Show a review's matrix, positions and recommendation
    Show {
        /// The review's number
        id: ReviewId,
    },
    /// Rule on a review that waits for you
    Decide(Decide),
    /// Write a review's raw opinions, findings, conflicts and decision to a folder
    Export {
        /// The review's number
        id: ReviewId,
        /// A folder that is new or empty
        folder: PathBuf,
    },
}

#[derive(clap::Args)]
struct Decide {
    /// The review's number
    id: ReviewId,
    /// Your ruling
    verdict: Word,
    /// With `choose`: the option for a decision; may be repeated
    #[arg(long = "option", value_name = "DECISION=OPTION", value_parser = pair, required_if_eq("verdict", "choose"))]
    options: Vec<(String, String)>,
    /// Kept with the ruling; `revise` needs one, and in another round the reviewers read it
    #[arg(long, value_name = "TEXT", required_if_eq("verdict", "revise"))]
    note: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Word {
    /// Take the recommendation
    Approve,
    /// Take it with the options that you name
    Choose,
    /// Record what must change; it goes on waiting
    Revise,
    /// Put it off until the next working morning
    Defer,
    /// Cancel its run
    Abort,
    /// Ask the reviewers in conflict once more
    #[value(alias = "another_round")]
    AnotherRound,
}

impl Command {
    pub fn run(self, out: Output) -> Result {
        let daemon = Daemon::find()?;
        let list = |amount: Amount| {
            out.show(&daemon.list(&[&"reviews"], &(), amount.count(out))?, draw::list)
        };
        match (self.verb, self.start) {
            (None, Start { topic: Some(topic), mode, runners, project, timeout, patience }) => {
                let runners = runners.iter().map(|name| name.trim().to_owned()).collect();
                let request =
                    NewReview { topic: read_prose(&topic)?, mode, runners, project, timeout };
                follow(&daemon, daemon.post(&[&"reviews"], &request)?, &patience, out)
            }
            (None, _) => list(self.amount),
            (Some(Verb::List(amount)), _) => list(amount),
            (Some(Verb::Show { id }), _) => out.show(&daemon.get(&[&"reviews", &id])?, draw::one),
            (Some(Verb::Decide(decide)), _) => decide.run(&daemon, out),
            (Some(Verb::Export { id, folder }), _) => export(&daemon, id, &folder, out),
        }
    }
}

impl Decide {
    fn run(self, daemon: &Daemon, out: Output) -> Result {
        let verdict = match self.verdict {
            Word::Approve => Verdict::Approve,
            Word::Choose => Verdict::Choose,
            Word::Revise => Verdict::Revise,
            Word::Defer => Verdict::Defer,
            Word::Abort => Verdict::Abort,
            Word::AnotherRound => Verdict::AnotherRound,
        };
        let ruling =
            NewRuling { verdict, choices: self.options.into_iter().collect(), note: self.note };
        let review = daemon.post(&[&"reviews", &self.id, &"rulings"], &ruling)?;
        match verdict {
            Verdict::AnotherRound => follow(daemon, review, &self.patience, out),
            _ => out.show(&review, draw::ruled),
        }
    }
}

fn follow(daemon: &Daemon, review: Review, patience: &Patience, out: Output) -> Result {
    let review = patience.wait(
        review,
        |review| match review.state {
            ReviewState::Reviewing => Standing::Working(Some(draw::headway(review))),
            _ => Standing::Over,
        },
        |review| daemon.get(&[&"reviews", &review.id]),
    )?;
    out.show(&review, draw::one)?;
    let has_failed = matches!(review.state, ReviewState::Failed | ReviewState::Cancelled);
    check_is_done(&format!("review {}", review.id), has_failed, review.message)
}

fn export(daemon: &Daemon, id: ReviewId, folder: &Path, out: Output) -> Result {
    let files: Page<ReviewFile> = daemon.get(&[&"reviews", &id, &"files"])?;
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Invalid::new(
            format!("{} is not empty", folder.display()),
            "name a new folder",
        )
        .into());
    }
    let mut written = Page { items: Vec::new(), next: None };
    for ReviewFile { path, text } in &files.items {
        // The daemon may be another host's, and chooses no place outside the folder.
        let parts =
            Path::new(path).components().filter(|part| matches!(part, Component::Normal(_)));
        let path = folder.join(parts.collect::<PathBuf>());
        write_new(&path, text)?;
        written.items.push(path.display().to_string());
    }
    out.show(&written, |view, written| {
        view.line(format!("Wrote {} to {}.", count(written.items.len(), "file"), folder.display()));
    })
}
