//! A memory that a model wrote after reading outsiders' text counts as outsiders' text itself,
//! until a person saves or edits it.

use nightdesk_engine::Engine;
use nightdesk_engine::extension::{Db, Result};

use super::Session;

/// Names one memory.
#[derive(Clone)]
pub(crate) struct Slot {
    pub owner: String,
    pub name: String,
}

impl Slot {
    /// To be called before the model's `text` is written.
    pub async fn note(self, session: &Session, text: &str) -> Result<()> {
        let text = gist(text);
        let noted = session.write(move |tx, run| match run.is_from_outside() {
            true => {
                tx.db.run("REPLACE INTO doubts VALUES (?, ?, ?)", &[&self.owner, &self.name, &text])
            }
            false => Ok(0),
        });
        noted.await.map(drop)
    }

    pub async fn vouch_for(self, engine: &Engine) -> Result<()> {
        let forget = "DELETE FROM doubts WHERE owner = ? AND name = ?";
        engine.write(move |tx| tx.db.run(forget, &[&self.owner, &self.name])).await.map(drop)
    }

    /// Whether `text` is still what such a model wrote.
    pub async fn doubts(self, engine: &Engine, text: &str) -> Result<bool> {
        let (text, select) =
            (gist(text), "SELECT 1 FROM doubts WHERE owner = ? AND name = ? AND text = ?");
        engine.read(move |db| db.exists(select, &[&self.owner, &self.name, &text])).await
    }
}

/// What stays the same however a text is saved and read back.
fn gist(text: &str) -> String {
    text.replace(['\r', '\u{feff}'], "").trim().to_owned()
}

pub(crate) fn exist(db: Db<'_>, owner: &str) -> Result<bool> {
    db.exists("SELECT 1 FROM doubts WHERE owner = ?", &[&owner])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_known_again_once_it_has_been_in_a_file() {
        assert_eq!(gist("\u{feff} one\r\r\ntwo\n"), gist("one\ntwo"));
    }
}
