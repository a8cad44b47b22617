//! What a report is made of: the tool that hands its blocks in, and their text.

use nightdesk_engine::Error;
use nightdesk_engine::extension::{Db, Json, Result, check_length};
use nightdesk_mobile_schema::{self as wire, Block, TaskId};
use nightdesk_rules::Invalid;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::advice::document::one_line;
use crate::advice::{Call, Session};

pub(super) const MOST_CHARS: usize = 100_000;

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
