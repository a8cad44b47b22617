//! Colour, which only ever repeats what a word says.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use nightdesk_mobile_schema::{
    CheckState, DecisionState, ItemKind, Level, Progress, PushState, ReviewState, SourceState,
    StepState, StewardState, SubscriptionState, TaskState,
};
use nightdesk_rules::Outcome;

use super::{Cell, cell};

#[derive(Debug, Clone, Copy)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Notable,
    Bad,
}

impl Tone {
    pub(super) fn paint(self, text: &str) -> String {
        let style = match self {
            _ if text.is_empty() => Style::new(),
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Notable => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        };
        format!("{style}{text}{style:#}")
    }
}

/// A state's word, in its colour.
pub fn state(state: impl Display + Copy + Into<Tone>) -> Cell {
    cell(state).toned(state.into())
}

macro_rules! tones {
    ($($kind:ident { $($($variant:ident)|+ => $tone:ident),+ })+) => {$(
        impl From<$kind> for Tone {
            #[allow(unreachable_patterns, reason = "some kinds have a tone for every state")]
            fn from(state: $kind) -> Self {
                match state {
                    $($($kind::$variant)|+ => Self::$tone,)+
                    _ => Self::Plain,
                }
            }
        }
    )+};
}

tones! {
    Outcome { Ran => Good, Blocked => Notable, Failed => Bad, Skipped | Cancelled => Faint }
    StepState { Done => Good, Failed => Bad, Pending | PassedOver | Cancelled => Faint }
    TaskState { Working => Good, Waiting => Notable, Failed => Bad, Closed => Faint }
    ItemKind { Finished => Good, Rule | Proposal | Question | Permission | Blocked | Review => Notable, Failed => Bad }
    StewardState { Off => Faint, Planning | Supervising => Good }
    Progress { Done => Good, Failed => Bad, Cancelled => Faint }
    ReviewState { Done => Good, Waiting => Notable, Failed => Bad, Cancelled => Faint }
    DecisionState { Agreed => Good, Open => Notable }
    Level { High => Bad }
    SourceState { Connected => Good, RateLimited => Notable, Failing => Bad }
    CheckState { Ok => Good, Warning => Notable, Failing => Bad }
    PushState { Sent => Good, Failed => Bad, Withdrawn => Faint }
    SubscriptionState { Active => Good, Failing | Expired => Bad }
}
