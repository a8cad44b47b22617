//! What a failed check printed.

use nightdesk_rules::{Invalid, Time, shorten};
use reqwest::StatusCode;
use serde::Deserialize;
use url::{Position, Url};

use super::checks::is_red;
use super::client::Client;
use super::failure::{Asked, classify};
use super::wire::Place;
use crate::http::{Answer, Keep, Server};
use crate::source::Failure;
use crate::trackers::syntax::is_number;
use nightdesk_rules::is_loopback;

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 500;
const MOST_JOBS: usize = 3;

#[derive(Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct CheckRun {
    output: Output,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

/// `page` only names the check. It is never fetched, and must be in the repository of `place`.
pub(super) async fn read(client: &Client, place: Place<'_>, page: &str) -> Result<String, Failure> {
    let url = page.parse::<Url>().ok();
    let path: Vec<&str> = url.iter().filter_map(Url::path_segments).flatten().collect();
    let within = match path[..] {
        [owner, name, ref rest @ ..]
            if owner.eq_ignore_ascii_case(place.owner) && name.eq_ignore_ascii_case(place.name) =>
        {
            rest
        }
        _ => &[],
    };
    let log = match *within {
        ["actions", "runs", _, "job" | "jobs", job] if is_number(job) => {
            Some(of_job(client, place, job).await?)
        }
        ["actions", "runs", run] if is_number(run) => of_workflow_run(client, place, run).await?,
        ["runs", run] if is_number(run) => {
            let found = client.find(client.url(place, &["check-runs", run])).await?;
            found.map(|CheckRun { output: Output { title, summary, text } }| {
                ending(&[title, summary, text].into_iter().flatten().collect::<Vec<_>>().join("\n"))
            })
        }
        _ => None,
    };
    log.filter(|log| !log.is_empty()).ok_or_else(|| {
        let Place { owner, name, .. } = place;
        let message = format!("GitHub has no log in {owner}/{name} for `{}`", shorten(page, 200));
        Failure::BadQuery(Invalid::new(message, "run the check's command yourself"))
    })
}

async fn of_workflow_run(
    client: &Client,
    place: Place<'_>,
    run: &str,
) -> Result<Option<String>, Failure> {
    let url = client.url(place, &["actions", "runs", run, "jobs"]);
    let Some(jobs) = client.pages(url, 1, |page: Jobs| page.jobs).await? else { return Ok(None) };
    let mut logs = Vec::new();
    for (count, job) in jobs.iter().filter(|job| is_red(job.conclusion.as_deref())).enumerate() {
        logs.push(if count < MOST_JOBS {
            let log = of_job(client, place, &job.id.to_string()).await?;
            format!("The job `{}` failed:\n{log}", job.name)
        } else {
            format!("The job `{}` failed too.", job.name)
        });
    }
    Ok(Some(logs.join("\n\n")))
}

async fn of_job(client: &Client, place: Place<'_>, job: &str) -> Result<String, Failure> {
    let url = client.url(place, &["actions", "jobs", job, "logs"]);
    let may_be_plain = is_loopback(&url);
    let answer = client.get_end(url).await?;
    let stored_at = answer.header("location").and_then(|location| location.parse::<Url>().ok());
    let log = match (answer.status, stored_at) {
        (StatusCode::OK, _) => answer,
        (StatusCode::FOUND, Some(url))
            if url.scheme() == "https" || may_be_plain && is_loopback(&url) =>
        {
            download(url).await.map_err(Failure::Unavailable)?
        }
        (StatusCode::GONE, _) => {
            let expired = Invalid::new("GitHub has deleted this log", "run the check again");
            return Err(Failure::BadQuery(expired));
        }
        _ => return Err(classify(&client.api, &answer, Asked::Resource)),
    };
    Ok(ending(&String::from_utf8_lossy(&log.body)))
}

/// The log lies on another server, which gets no token: the address is signed.
async fn download(url: Url) -> Result<Answer, Invalid> {
    let again = |message: String| Invalid::new(message, "ask for the log again");
    let origin = url[..Position::BeforePath].parse::<Url>();
    let store = Server::new(origin.map_err(|error| again(error.to_string()))?, None)?;
    let answer = store.send_keeping(Keep::End, |client| client.get(url)).await?;
    if answer.status != StatusCode::OK {
        return Err(again(format!("{} answered {}", store.address(), answer.status)));
    }
    Ok(answer)
}

/// The last lines up to the last error, after which a job only tidies up.
fn ending(log: &str) -> String {
    let lines: Vec<&str> = log.trim_start_matches('\u{feff}').lines().collect();
    let end = lines.iter().rposition(|line| line.contains("##[error]"));
    let end = end.map_or(lines.len(), |last_error| last_error + 1);
    let kept = lines[end.saturating_sub(MOST_LINES)..end].iter().map(|line| plain(line));
    kept.collect::<Vec<_>>().join("\n")
}

/// Without its time, colours and control characters.
fn plain(line: &str) -> String {
    let after_time = line.split_once(' ').filter(|(time, _)| time.parse::<Time>().is_ok());
    let mut parts = after_time.map_or(line, |(_, rest)| rest).split("\u{1b}[");
    let first = parts.next().into_iter();
    let rest = parts.filter_map(|part| Some(part.split_once(char::is_alphabetic)?.1));
    let text = first.chain(rest).flat_map(str::chars).filter(|c| *c == '\t' || !c.is_control());
    shorten(&text.collect::<String>(), LONGEST_LINE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_ends_at_its_last_error_and_is_plain_text() {
        let time = "2027-01-04T09:00:00.1234567Z";
        let mut lines = vec!["compiling"; 500];
        lines.extend(["\u{1b}[1;31mFAILED\u{1b}[0m\u{7} login", "##[error]Exit 1", "Cleaning up"]);
        let log: Vec<_> = lines.iter().map(|line| format!("{time} {line}")).collect();
        let end = ending(&log.join("\r\n"));
        assert!(end.ends_with("compiling\nFAILED login\n##[error]Exit 1"), "{end}");
        assert_eq!(end.lines().count(), MOST_LINES);
    }
}
