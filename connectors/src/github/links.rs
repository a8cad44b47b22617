//! The tickets that a ticket has to do with.

use serde::Deserialize;

use super::client::Client;
use super::wire::Place;
use crate::source::Failure;
use crate::ticket::Link;

const LISTS: [(&str, &[&str]); 3] = [
    ("child", &["sub_issues"]),
    ("blocked by", &["dependencies", "blocked_by"]),
    ("blocks", &["dependencies", "blocking"]),
];

#[derive(Deserialize)]
struct Other {
    html_url: String,
    title: String,
}

#[derive(Deserialize)]
struct TimelineEntry {
    event: Option<String>,
    source: Option<Mention>,
}

#[derive(Deserialize)]
struct Mention {
    issue: Option<Other>,
}

/// An older server answers 404 for the kinds of link that it lacks, which reads as none.
pub(super) async fn read(client: &Client, place: Place<'_>) -> Result<Vec<Link>, Failure> {
    let below = |path: &[&str]| client.url(place, &[&["issues", place.number], path].concat());
    let mut others: Vec<(&str, Other)> = Vec::new();
    if !place.is_pull {
        others.extend(client.find(below(&["parent"])).await?.map(|other| ("parent", other)));
        for (relation, path) in LISTS {
            let listed = client.list(below(path)).await?;
            others.extend(listed.into_iter().map(|other| (relation, other)));
        }
    }
    for TimelineEntry { event, source } in client.list(below(&["timeline"])).await? {
        let mention = source.filter(|_| event.as_deref() == Some("cross-referenced"));
        others.extend(mention.and_then(|source| source.issue).map(|other| ("mentioned in", other)));
    }

    let mut links = Vec::new();
    for (relation, Other { html_url, title }) in others {
        let target = Place::of(&html_url).map(|place| place.key()).unwrap_or(html_url);
        let link = Link { relation: relation.into(), target, title: Some(title) };
        if !links.contains(&link) {
            links.push(link);
        }
    }
    Ok(links)
}
