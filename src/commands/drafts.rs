//! Having a model draft a rule, which only the person then saves.

use std::path::PathBuf;

use nightdesk_mobile_schema::{Draft, NewDraft};
use nightdesk_rules::{Invalid, check_rule};
use serde_json::Value;

use super::waiting::{Patience, Standing, check_is_done, has_failed};
use crate::daemon::Daemon;
use crate::failure::{Failure, Result};
use crate::files::write_new;
use crate::terminal::{Output, confirm_in_words};

// A doc comment would become the help of the commands that use it.
#[derive(clap::Args)]
pub struct Wish {
    /// What you want, in a sentence
    wish: String,
    /// Write the rule to this new `.json` file, for `rule add`
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The runner to ask [default: `claude`, or the first that is installed]
    #[arg(long, value_name = "NAME")]
    runner: Option<String>,
}

impl Wish {
    /// `as_rule` makes the whole rule of what the model handed in.
    pub fn draft(
        self,
        daemon: &Daemon,
        instructions: Option<String>,
        as_rule: impl FnOnce(&Draft) -> Value,
        out: Output,
    ) -> Result {
        let Self { wish, output, runner } = self;
        if let Some(path) = output.as_ref().filter(|path| path.exists()) {
            return Err(Invalid::new(
                format!("{} is there already", path.display()),
                "name a new file",
            )
            .into());
        }
        let mut draft = Patience::default().wait(
            daemon.post(&[&"drafts"], &NewDraft { wish, instructions, runner })?,
            |draft: &Draft| Standing::of(draft.state, &draft.message),
            |draft| daemon.get(&[&"drafts", &draft.id]),
        )?;
        check_is_done("the draft", has_failed(draft.state), draft.message.clone())?;
        let checked = check_rule(as_rule(&draft)).map_err(|problems| {
            Invalid::new(format!("the draft is no rule: {problems}"), "ask again")
        })?;
        let text = format!("{:#}\n", checked.document);
        draft.rule = Some(checked.document.clone());
        out.show(&draft, |view, draft| {
            view.heading(format!("A draft of the rule {}", checked.rule.id));
            view.quote(&text);
            if let Some(instructions) = &draft.instructions {
                view.heading("Its new instructions");
                view.quote(instructions);
            }
            draft.notes.iter().for_each(|note| view.warning(note));
        })?;
        let hint = match output {
            Some(path) => {
                write_new(&path, &text)?;
                format!("It is not saved. `nightdesk rule add {}` saves it.", path.display())
            }
            None if out.is_interactive()
                && confirm_in_words("Save it?").map_err(Failure::Output)? =>
            {
                return super::rule::save_all(daemon, &[checked], false, out);
            }
            None => "It is not saved. `--output FILE` writes a draft to a file.".into(),
        };
        out.draw(|view| view.hint(hint))
    }
}
