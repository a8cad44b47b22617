//! What a run of a playbook found.

use nightdesk_engine::extension::{
    AdviserTurn, Alert, Db, Json, Listing, NewItem, Result, Row, Tx, check_length,
};
use nightdesk_engine::{Engine, Error};
use nightdesk_mobile_schema::{
    self as wire, Block, GivenFeedback, ItemId, ItemKind, Page, Paging, Progress, Report,
    ReportFilter, ReportId, Resolution, TaskId, TaskState,
};
use nightdesk_rules::{Invalid, RuleId, Why, shorten};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{QUICK, Sitting};
use crate::advice::document::one_line;
use crate::advice::{self, Call, Session};
use crate::proposals;

const MOST_CHARS: usize = 100_000;

pub async fn list(engine: &Engine, filter: ReportFilter, paging: Paging) -> Result<Page<Report>> {
    engine
        .read(move |db| {
            let listing =
                Listing::new("SELECT * FROM reports", "id").with_any("rule = ?", &filter.rule);
            listing.with_any("run = ?", &filter.run).page(db, &paging, |row| from_row(db, row))
        })
        .await
}

pub async fn report(engine: &Engine, id: ReportId) -> Result<Report> {
    engine.read(move |db| view(db, id)).await
}

pub async fn mark_read(engine: &Engine, id: ReportId) -> Result<Report> {
    engine
        .write(move |tx| {
            let item = tx.db.cell("SELECT item FROM reports WHERE id = ?", &[&id])?;
            item.map_or(Ok(()), |item| tx.resolve_item(item, Resolution::Done, "you opened it"))?;
            view(tx.db, id)
        })
        .await
}

pub(super) fn view(db: Db<'_>, id: ReportId) -> Result<Report> {
    db.row("SELECT * FROM reports WHERE id = ?", &[&id], |row| from_row(db, row))?
        .ok_or_else(|| Error::not_found("report", id))
}

fn from_row(db: Db<'_>, row: &Row<'_>) -> Result<Report> {
    let (id, rule, task): (ReportId, RuleId, TaskId) =
        (row.get("id")?, row.get("rule")?, row.get("task")?);
    let conversation = db.task(task)?.map(|task| task.state);
    let state = match conversation {
        Some(TaskState::Queued | TaskState::Working)
            if row.get::<Progress>("state")? != Progress::Cancelled =>
        {
            Progress::Working
        }
        _ => row.get("state")?,
    };
    let unread = match row.get::<Option<ItemId>>("item")?.map(|item| db.item(item)) {
        None | Some(Err(Error::NotFound(_))) => false,
        Some(item) => item?.resolution.is_none(),
    };
    let feedback =
        db.rows("SELECT * FROM feedback WHERE report = ? ORDER BY id", &[&id], |given| {
            Ok(GivenFeedback {
                note: given.get("note")?,
                may_remove: given.get("may_remove")?,
                time: given.get("time")?,
            })
        })?;
    let (turns, cost) = db.usage_of(&[task])?;
    Ok(Report {
        id,
        state,
        quick: &*rule == QUICK,
        rule,
        task,
        unread,
        feedback,
        turns,
        cost,
        run: row.get("run")?,
        title: row.get("title")?,
        blocks: row.get::<Json<_>>("blocks")?.0,
        message: advice::why_waiting(db, Some(task))?.or(row.get("message")?),
        dropped_signals: row.get::<Json<_>>("dropped")?.0,
        proposals: proposals::of_adviser(db, Some(task))?.iter().map(|item| item.id).collect(),
        takes_feedback: state != Progress::Cancelled
            && matches!(conversation, Some(TaskState::Idle | TaskState::Failed)),
        created: row.get("created")?,
        ended: row.get("ended")?,
    })
}

/// Brings the report up to date after a turn: the run's own, one on feedback, or plain talk.
pub(super) fn conclude(
    tx: &mut Tx<'_>,
    sitting: &Sitting,
    turn: AdviserTurn,
    said: &Result<String, Why>,
) -> Result<()> {
    let id = sitting.report;
    let has_reported = tx
        .db
        .exists("SELECT 1 FROM reports WHERE id = ? AND reported_in = ?", &[&id, &turn.prompt])?;
    let is_feedback = tx
        .db
        .exists("SELECT 1 FROM feedback WHERE report = ? AND prompt = ?", &[&id, &turn.prompt])?;
    if turn.step.is_none() && !is_feedback && !has_reported {
        return Ok(());
    }
    let mut blocks = view(tx.db, id)?.blocks;
    if let Some(text) = said.as_ref().ok().filter(|text| !has_reported && !text.trim().is_empty()) {
        let text = if is_feedback { format!("**On your feedback:** {text}") } else { text.clone() };
        blocks.insert(0, Block::Markdown { text: shorten(&text, MOST_CHARS) });
    }
    let (state, message) = (advice::progress_of(said), said.as_ref().err().map(|why| &why.message));
    let update = "UPDATE reports SET state = ?, message = ?, blocks = ?, ended = ? WHERE id = ?";
    tx.db.run(update, &[&state, &message, &Json(&blocks), &tx.now, &id])?;
    // A failed run has an item of its own. A failed answer to feedback has only this one.
    if blocks.is_empty() || said.is_err() && turn.step.is_some() {
        Ok(())
    } else {
        announce(tx, sitting)
    }
}

/// Only a playbook's newest report asks to be read.
fn announce(tx: &mut Tx<'_>, Sitting { report: id, owner, step, .. }: &Sitting) -> Result<()> {
    let later = "SELECT 1 FROM reports WHERE owner = ? AND id > ? AND item NOT NULL";
    if tx.db.exists(later, &[owner, id])? {
        return Ok(());
    }
    let earlier = "SELECT item FROM reports WHERE owner = ? AND id < ? AND item NOT NULL ORDER BY id DESC LIMIT 20";
    for item in tx.db.cells(earlier, &[owner, id])? {
        tx.resolve_item(item, Resolution::Withdrawn, &format!("report {id} took its place"))?;
    }
    let Report { title, blocks, message, .. } = view(tx.db, *id)?;
    let mut item = NewItem::of_run(ItemKind::Report, title, &tx.run(step.run)?).with_report(*id);
    (item.key, item.body) =
        (Some(format!("report {id}")), message.unwrap_or_else(|| shorten(&as_text(&blocks), 600)));
    let item = item.raise(tx, Alert::Silent)?;
    tx.db.run("UPDATE reports SET item = ? WHERE id = ?", &[&item, id]).map(drop)
}

/// As Markdown.
pub(super) fn as_text(blocks: &[Block]) -> String {
    let row = |cells: &[String]| {
        format!(
            "| {} |",
            cells
                .iter()
                .map(|cell| one_line(cell, 500).replace('|', "\\|"))
                .collect::<Vec<_>>()
                .join(" | ")
        )
    };
    let texts = blocks.iter().map(|block| {
        let (title, lines): (_, Vec<String>) = match block {
            Block::Markdown { text } => return text.clone(),
            Block::Figures { title, figures } => (
                title,
                figures
                    .iter()
                    .map(|one| {
                        format!(
                            "- {}: {}{}",
                            one.label,
                            one.value,
                            one.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default()
                        )
                    })
                    .collect(),
            ),
            Block::Table { title, columns, rows } => (
                title,
                [row(columns), row(&vec!["---".into(); columns.len()])]
                    .into_iter()
                    .chain(rows.iter().map(|cells| row(cells)))
                    .collect(),
            ),
            Block::List { title, items } => {
                (title, items.iter().map(|item| format!("- {item}")).collect())
            }
            Block::Tasks { title, tasks } => {
                (title, tasks.iter().map(|task| format!("- task {task}")).collect())
            }
        };
        title.iter().map(|title| format!("## {title}")).chain(lines).collect::<Vec<_>>().join("\n")
    });
    texts.collect::<Vec<_>>().join("\n\n")
}

/// Hands in your report, in place of any earlier one of this run.
#[derive(Deserialize, JsonSchema)]
pub(super) struct HandIn {
    /// The finding that matters most, in one line.
    #[schemars(length(min = 1, max = 120))]
    title: String,
    #[schemars(length(min = 1, max = 30))]
    blocks: Vec<NewBlock>,
}

/// One flat shape, since some clients cannot pass a choice between shapes.
#[derive(Deserialize, JsonSchema)]
struct NewBlock {
    /// markdown takes text; figures takes figures; table takes columns and rows; list takes items; tasks takes tasks.
    #[serde(rename = "type")]
    kind: BlockKind,
    #[schemars(length(max = 120))]
    title: Option<String>,
    text: Option<String>,
    #[serde(default)]
    #[schemars(length(max = 12))]
    figures: Vec<Figure>,
    #[serde(default)]
    #[schemars(length(max = 12))]
    columns: Vec<String>,
    /// Each has one text for each column.
    #[serde(default)]
    #[schemars(length(max = 200))]
    rows: Vec<Vec<String>>,
    #[serde(default)]
    #[schemars(length(max = 200))]
    items: Vec<String>,
    /// Their numbers.
    #[serde(default)]
    #[schemars(length(max = 50))]
    tasks: Vec<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum BlockKind {
    Markdown,
    Figures,
    Table,
    List,
    Tasks,
}

#[derive(Deserialize, JsonSchema)]
struct Figure {
    #[schemars(length(min = 1, max = 80))]
    label: String,
    #[schemars(length(min = 1, max = 40))]
    value: String,
    #[schemars(length(max = 200))]
    note: Option<String>,
}

impl NewBlock {
    fn checked(self, db: Db<'_>) -> Result<Block> {
        let Self { kind, title, text, figures, columns, rows, items, tasks } = self;
        let lacks = |what: &str| {
            Err(Invalid::new(format!("a block lacks {what}"), "mend it, or leave it out").into())
        };
        Ok(match (kind, text) {
            (BlockKind::Markdown, None) => return lacks("its `text`"),
            (BlockKind::Markdown, Some(text)) => Block::Markdown {
                text: title.iter().map(|title| format!("## {title}\n")).chain([text]).collect(),
            },
            (BlockKind::Figures, _) if figures.is_empty() => return lacks("its `figures`"),
            (BlockKind::Figures, _) => Block::Figures {
                title,
                figures: figures
                    .into_iter()
                    .map(|Figure { label, value, note }| wire::Figure { label, value, note })
                    .collect(),
            },
            (BlockKind::Table, _)
                if columns.is_empty() || rows.iter().any(|row| row.len() != columns.len()) =>
            {
                return lacks("one cell for each column in each row");
            }
            (BlockKind::Table, _) => Block::Table { title, columns, rows },
            (BlockKind::List, _) => Block::List { title, items },
            (BlockKind::Tasks, _) => {
                let known = tasks.into_iter().map(|id| {
                    db.task(TaskId(id))?
                        .map(|task| task.id)
                        .ok_or_else(|| Error::not_found("task", id))
                });
                Block::Tasks { title, tasks: known.collect::<Result<_>>()? }
            }
        })
    }
}

impl Call for HandIn {
    const NAME: &str = "report";

    async fn call(self, session: Session) -> Result<String> {
        let turn = session.turn;
        session
            .write(move |tx, _| {
                let blocks = self
                    .blocks
                    .into_iter()
                    .map(|block| block.checked(tx.db))
                    .collect::<Result<Vec<_>>>()?;
                check_length("blocks", Some(&serde_json::json!(blocks).to_string()), MOST_CHARS)?;
                let update =
                    "UPDATE reports SET title = ?, blocks = ?, reported_in = ? WHERE task = ?";
                tx.db.run(
                    update,
                    &[&one_line(&self.title, 120), &Json(blocks), &turn.prompt, &turn.task],
                )?;
                Ok("The report is handed in.".into())
            })
            .await
    }
}
