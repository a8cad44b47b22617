//! A report's blocks: the tool that submits them, and their Markdown.

use nightdesk_core::text::check_length;
use nightdesk_core::{Db, Json, Result, tasks};
use nightdesk_mobile_schema as wire;
use nightdesk_mobile_schema::{Block, TaskId};
use nightdesk_rules::InvalidValue;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::advice::text::one_line;
use crate::advice::{ToolCall, ToolContext};

pub(super) const MAX_REPORT_CHARS: usize = 100_000;

pub(super) fn to_markdown(blocks: &[Block]) -> String {
    blocks.iter().map(block_to_markdown).collect::<Vec<_>>().join("\n\n")
}

fn block_to_markdown(block: &Block) -> String {
    let (title, mut lines): (_, Vec<String>) = match block {
        Block::Markdown { text } => return text.clone(),
        Block::Figures { title, figures } => (title, figures.iter().map(figure_line).collect()),
        Block::Table { title, columns, rows } => {
            let mut lines = vec![table_row(columns), table_row(&vec!["---".into(); columns.len()])];
            lines.extend(rows.iter().map(|cells| table_row(cells)));
            (title, lines)
        }
        Block::List { title, items } => {
            (title, items.iter().map(|item| format!("- {item}")).collect())
        }
        Block::Tasks { title, tasks } => {
            (title, tasks.iter().map(|task| format!("- task {task}")).collect())
        }
    };
    if let Some(title) = title {
        lines.insert(0, format!("## {title}"));
    }
    lines.join("\n")
}

fn figure_line(wire::Figure { label, value, note }: &wire::Figure) -> String {
    match note {
        Some(note) => format!("- {label}: {value} ({note})"),
        None => format!("- {label}: {value}"),
    }
}

fn table_row(cells: &[String]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| one_line(cell, 500).replace('|', "\\|")).collect();
    format!("| {} |", cells.join(" | "))
}

/// Submits your report, replacing any earlier one from this run.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SubmitReport {
    /// The most important finding, in one line.
    #[schemars(length(min = 1, max = 120))]
    title: String,
    #[schemars(length(min = 1, max = 30))]
    blocks: Vec<NewBlock>,
}

// One flat struct for all kinds, because some clients do not support a union of shapes.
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
    /// Each row has one cell for each column.
    #[serde(default)]
    #[schemars(length(max = 200))]
    rows: Vec<Vec<String>>,
    #[serde(default)]
    #[schemars(length(max = 200))]
    items: Vec<String>,
    /// Task numbers.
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
    fn validate(self, db: Db<'_>) -> Result<Block> {
        let Self { kind, title, text, figures, columns, rows, items, tasks } = self;
        let missing = |what: &str| {
            Err(InvalidValue::new(format!("a block needs {what}"), "fix it, or leave it out")
                .into())
        };
        match kind {
            BlockKind::Markdown => match (title, text) {
                (_, None) => missing("its `text`"),
                (Some(title), Some(text)) => {
                    Ok(Block::Markdown { text: format!("## {title}\n{text}") })
                }
                (None, Some(text)) => Ok(Block::Markdown { text }),
            },
            BlockKind::Figures if figures.is_empty() => missing("its `figures`"),
            BlockKind::Figures => {
                let convert = |Figure { label, value, note }| wire::Figure { label, value, note };
                Ok(Block::Figures { title, figures: figures.into_iter().map(convert).collect() })
            }
            BlockKind::Table => {
                if columns.is_empty() || rows.iter().any(|row| row.len() != columns.len()) {
                    return missing("one cell for each column in each row");
                }
                Ok(Block::Table { title, columns, rows })
            }
            BlockKind::List => Ok(Block::List { title, items }),
            BlockKind::Tasks => {
                let existing = tasks.into_iter().map(|id| Ok(tasks::view(db, TaskId(id))?.id));
                Ok(Block::Tasks { title, tasks: existing.collect::<Result<_>>()? })
            }
        }
    }
}

impl ToolCall for SubmitReport {
    const NAME: &str = "report";

    async fn call(self, context: ToolContext) -> Result<String> {
        let turn = context.turn;
        context
            .write(move |tx, _| {
                let blocks = self.blocks.into_iter().map(|block| block.validate(tx.db));
                let blocks: Vec<Block> = blocks.collect::<Result<_>>()?;
                check_length("blocks", Some(&json!(blocks).to_string()), MAX_REPORT_CHARS)?;
                let title = one_line(&self.title, 120);
                let update =
                    "UPDATE reports SET title = ?, blocks = ?, reported_in = ? WHERE task = ?";
                tx.db.execute(update, &[&title, &Json(blocks), &turn.prompt, &turn.task])?;
                Ok("The report is submitted.".into())
            })
            .await
    }
}
