//! What the Steward is told of a task that it looks at.

use nightdesk_engine::Engine;
use nightdesk_engine::extension::Result;
use nightdesk_mobile_schema::{LineKind, Paging, TaskId};

use crate::advice::document::{ABOUT_DATA, Document, one_line};
use crate::plans::{self, File};

const ORDERS: &str = "You are the Steward of a developer's desk. A coding agent has finished a turn, and \
    the person has not seen its result. Compare what it was asked with what it says and has changed, and \
    call exactly one tool. If it plainly left out part of its brief, or asks something that the brief \
    answers, `reply`. Otherwise `hand_over`, and always when it needs a choice, a permission or a \
    credential. Never widen the task.";

pub(super) async fn brief(engine: &Engine, id: TaskId) -> Result<String> {
    let (task, prompts) = (engine.task(id).await?, engine.read(move |db| db.prompts_of(id)).await?);
    let files =
        engine.changed_files(id).await.map(|page| page.items).unwrap_or_default().into_iter().map(
            |file| {
                let lines = file
                    .lines_added
                    .zip(file.lines_removed)
                    .map(|(added, removed)| format!(" +{added} -{removed}"));
                one_line(&file.path, 200) + &lines.unwrap_or_default()
            },
        );
    let timeline = engine.transcript(id, Paging { limit: Some(80), cursor: None }).await?.items;
    let timeline = timeline.iter().filter(|line| {
        matches!(line.kind, LineKind::ToolCall | LineKind::ToolError | LineKind::Note)
    });
    let timeline = timeline.map(|line| {
        format!(
            "{}: {}",
            line.tool.clone().unwrap_or(line.kind.to_string()),
            one_line(&line.text, 160)
        )
    });
    let (files, timeline): (Vec<_>, Vec<_>) = (files.collect(), timeline.collect());
    let uncommitted: Vec<_> =
        engine.uncommitted_paths(id).await?.iter().map(|path| one_line(path, 200)).collect();

    let mut document = Document::new(&format!("{ORDERS}\n\n{ABOUT_DATA}"));
    document.orders(
        "Standing instructions",
        &plans::read_file(engine, File::Instructions).await?.text,
        8200,
    );
    document.data("Its brief", prompts.first().map_or("", String::as_str), 8000);
    document.data("Its follow-ups", &prompts.get(1..).unwrap_or_default().join("\n\n"), 4000);
    document.data("Its last message", &task.last_message.unwrap_or_default(), 8000);
    document.list("Changed files", &files, files.len(), 3000);
    document.list("Not committed", &uncommitted, uncommitted.len(), 1000);
    document.list("Its last steps, newest first", &timeline, timeline.len(), 4000);
    Ok(document.into_text())
}
