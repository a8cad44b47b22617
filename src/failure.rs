//! Every way in which a command ends badly.

use std::error::Error;
use std::io;
use std::path::PathBuf;

use nightdesk_engine::HomeError;
use nightdesk_mobile_schema::{Code, Refusal};
use nightdesk_rules::{Invalid, Problem};
use reqwest::StatusCode;

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{}", .0.to_string().trim_start_matches("error: ").trim_end())]
    Usage(clap::Error),
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// Every problem in some rules, events or settings, each with the file or rule that has it.
    #[error("{detail}")]
    Broken { code: Code, detail: String, problems: Vec<Problem> },
    #[error("{}", .0.detail)]
    Refused(Box<Refusal>),
    #[error(
        "no daemon is running on {0}: start one with `nightdesk serve`, or set one up with `nightdesk init`"
    )]
    NoDaemon(PathBuf),
    #[error(
        "cannot reach a daemon at {url} ({cause}): check NIGHTDESK_URL, or start one there with `nightdesk serve`"
    )]
    Unreachable { url: String, cause: String },
    #[error(
        "the daemon at {url} did not answer ({cause}): it may have done what you asked, so look before you try again"
    )]
    NoAnswer { url: String, cause: String },
    #[error(
        "cannot read the answer from {url} ({cause}): check that it is a Nightdesk daemon of this version"
    )]
    StrangeAnswer { url: String, cause: String },
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    /// From the engine, whose errors name their own cause and fix.
    #[error("{0}")]
    Engine(Box<dyn Error>),
}

impl Failure {
    /// Adds what became of the rest of a command's work.
    pub fn noting(self, note: &str) -> Self {
        let mut refusal = Refusal::from(self);
        refusal.detail = format!("{}\n{note}", refusal.detail);
        Self::Refused(Box::new(refusal))
    }
}

impl From<HomeError> for Failure {
    fn from(error: HomeError) -> Self {
        Self::Engine(error.into())
    }
}

/// Failures of the command itself take the API's shape, so that a program reads only one.
impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        use Failure::*;
        let detail = failure.to_string();
        let (code, status, problems) = match failure {
            Refused(refusal) => return *refusal,
            Broken { code, problems, .. } => (code, StatusCode::UNPROCESSABLE_ENTITY, problems),
            Usage(_) | Invalid(_) => (Code::BadRequest, StatusCode::BAD_REQUEST, Vec::new()),
            NoDaemon(_) | Unreachable { .. } => {
                (Code::Unavailable, StatusCode::SERVICE_UNAVAILABLE, Vec::new())
            }
            NoAnswer { .. } | StrangeAnswer { .. } | Output(_) | Engine(_) => {
                (Code::Internal, StatusCode::INTERNAL_SERVER_ERROR, Vec::new())
            }
        };
        Self {
            kind: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail,
            code,
            problems,
        }
    }
}
