use std::io::{self, Write};

use clap::CommandFactory;
use clap_mangen::Man;
use serde::Serialize;

use crate::Cli;
use crate::failure::{Failure, Result};
use crate::terminal::Output;

/// Print the manual page, in roff
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mkdir -p ~/.local/share/man/man1
  nightdesk man > ~/.local/share/man/man1/nightdesk.1")]
pub struct Command;

#[derive(Serialize)]
struct Manual {
    page: String,
}

type Section = fn(&Man, &mut dyn Write) -> io::Result<()>;

impl Command {
    pub fn run(self, out: Output) -> Result {
        let manual = Manual { page: page().map_err(Failure::Output)? };
        out.show(&manual, |view, manual| view.line(manual.page.trim_end()))
    }
}

/// One page with every command, where `clap_mangen` by itself would make one for each.
fn page() -> io::Result<String> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let man = Man::new(cli.clone());
    let mut page = rendered(&man, Man::render_title)?;
    for (heading, section) in [
        ("NAME", Man::render_name_section as Section),
        ("SYNOPSIS", Man::render_synopsis_section),
        ("OPTIONS", Man::render_options_section),
    ] {
        page += &format!(".SH {heading}\n{}", body(&man, section)?);
    }
    page += &format!(".SH DESCRIPTION\n{}.SH COMMANDS\n", examples(&man)?);
    cli.get_subcommands().try_for_each(|command| describe(command, &mut page))?;
    Ok(page)
}

fn describe(command: &clap::Command, page: &mut String) -> io::Result<()> {
    // The options that every command has are told once, at the top.
    let own = command.clone().mut_args(|argument| {
        let is_common = ["help", "json"].contains(&argument.get_id().as_str());
        if is_common { argument.hide(true) } else { argument }
    });
    let man = Man::new(own);
    *page += &format!(
        ".SS {}\n{}.PP\n{}{}{}",
        command.get_bin_name().unwrap_or_default(),
        body(&man, Man::render_synopsis_section)?,
        body(&man, Man::render_description_section)?,
        body(&man, Man::render_options_section)?,
        examples(&man)?,
    );
    command.get_subcommands().try_for_each(|inner| describe(inner, page))
}

/// The text after the help, with its lines kept as they are.
fn examples(man: &Man) -> io::Result<String> {
    let text = body(man, Man::render_extra_section)?;
    Ok(if text.is_empty() { text } else { format!(".PP\n.nf\n{text}.fi\n") })
}

/// A section without its heading, and without the definitions that precede each.
fn body(man: &Man, section: Section) -> io::Result<String> {
    let whole = rendered(man, section)?;
    let lines = whole.lines().skip_while(|line| !line.starts_with(".SH")).skip(1);
    Ok(lines.flat_map(|line| [line, "\n"]).collect())
}

fn rendered(man: &Man, section: Section) -> io::Result<String> {
    let mut roff = Vec::new();
    section(man, &mut roff)?;
    String::from_utf8(roff).map_err(io::Error::other)
}
