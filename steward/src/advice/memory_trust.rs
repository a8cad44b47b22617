//! A memory that a model wrote after reading untrusted text is untrusted too, until the user saves
//! or edits it. The `doubts` table holds the text of each such memory.

use nightdesk_core::{Db, Result};
use nightdesk_runtime::Engine;

use super::ToolContext;

/// Identifies one memory of the Steward or of a playbook.
#[derive(Clone)]
pub(crate) struct MemoryKey {
    pub owner: String,
    pub name: String,
}

impl MemoryKey {
    /// Marks the memory as untrusted if the adviser's run is. Call it before `text` is written.
    pub async fn record_model_write(self, context: &ToolContext, text: &str) -> Result<()> {
        let text = normalize(text);
        context
            .write(move |tx, run| {
                if !run.is_untrusted() {
                    return Ok(());
                }
                tx.db.execute(
                    "REPLACE INTO doubts VALUES (?, ?, ?)",
                    &[&self.owner, &self.name, &text],
                )
            })
            .await
    }

    pub async fn mark_trusted(self, engine: &Engine) -> Result<()> {
        let delete = "DELETE FROM doubts WHERE owner = ? AND name = ?";
        engine.write(move |tx| tx.db.execute(delete, &[&self.owner, &self.name])).await
    }

    /// Whether `text` is still exactly what was marked as untrusted.
    pub async fn is_untrusted(&self, engine: &Engine, text: &str) -> Result<bool> {
        let Self { owner, name } = self.clone();
        let text = normalize(text);
        let select = "SELECT 1 FROM doubts WHERE owner = ? AND name = ? AND text = ?";
        engine.read(move |db| db.exists(select, &[&owner, &name, &text])).await
    }
}

pub(crate) fn has_untrusted_memory(db: Db<'_>, owner: &str) -> Result<bool> {
    db.exists("SELECT 1 FROM doubts WHERE owner = ?", &[&owner])
}

/// Removes what may change when a text is saved to a file and read back.
fn normalize(text: &str) -> String {
    text.replace(['\r', '\u{feff}'], "").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_and_byte_order_marks_are_ignored() {
        assert_eq!(normalize("\u{feff} one\r\r\ntwo\n"), normalize("one\ntwo"));
    }
}
