//! Following shell text into the text that it runs in turn.

use std::path::{Path, PathBuf};

use super::paths::Reach;
use super::shell::{self, Word};
use super::{Guard, Objection, Verdict, among, publishing};

const MAX_DEPTH: usize = 12;
/// For one call, with all the text nested in it.
const MAX_BYTES: usize = 4 * 1024 * 1024;
/// How many of a script's `cd`s are remembered.
const MAX_FOLDERS: usize = 8;

const KEYWORDS: &str = "if then elif else while until do time ! {";
const SHELLS: &str = "sh bash zsh dash ksh fish ash source .";
const INTERPRETERS: &str = "python node perl ruby php deno bun awk";
const PRINTERS: &str = "echo printf";
/// Programs that run none of their arguments. Any other is taken for a wrapper such as `env`.
const INERT: &str = "echo printf cat tee head tail ls man which test [ wc diff jq sort sed \
    grep egrep fgrep rg ag cp mv rm mkdir touch git gh glab";
/// Programs whose first operand is a pattern.
const MATCHERS: &str = "grep egrep fgrep rg ag ack fd";
/// Programs that go through all below a folder, and those that do with `-r`.
const WALKERS: &str = "rg ag ack fd find tar zip rsync tree mv";
const WALKERS_ON_REQUEST: &str = "grep egrep fgrep cp scp rm ls chmod chown diff";

pub(super) struct Inspection<'a> {
    guard: &'a Guard,
    /// Where the script has been, the latest last. A subshell or a failed `cd` leads back.
    folders: Vec<PathBuf>,
    depth: usize,
    bytes: usize,
}

impl<'a> Inspection<'a> {
    pub fn new(guard: &'a Guard, folder: &Path) -> Self {
        Self { guard, folders: vec![folder.to_owned()], depth: 0, bytes: 0 }
    }

    pub fn script(&mut self, text: &str) -> Verdict {
        self.depth += 1;
        self.bytes += text.len();
        if self.depth > MAX_DEPTH || self.bytes > MAX_BYTES {
            return Err(Objection::Obscure);
        }
        let script = shell::parse(text, &self.guard.variables).ok_or(Objection::Obscure)?;
        for command in &script.commands {
            command.files.iter().try_for_each(|file| self.path(file))?;
            self.words(&command.words)?;
        }

        // Text that is printed or fed in is code if the script also has something to run it.
        let commands = || script.commands.iter().map(|command| from_program(&command.words));
        let printed = commands().filter(|words| is_one_of(PRINTERS, words.first()));
        let printed = printed
            .map(|words| words[1..].iter().map(|word| &*word.text).collect::<Vec<_>>().join(" "));
        let (feeds_shell, feeds_interpreter) = (
            commands().any(feeds_a_shell),
            commands().any(|words| words.first().is_some_and(is_interpreter)),
        );
        for text in printed.filter(|_| feeds_shell) {
            self.script(&text.replace("\\n", "\n"))?;
        }
        for text in &script.inputs {
            if feeds_shell {
                self.script(text)?;
            } else if feeds_interpreter {
                self.code(text)?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// One simple command.
    pub fn words(&mut self, all: &[Word]) -> Verdict {
        all.iter().try_for_each(|word| self.path(word))?;
        let words = from_program(all);
        let is_inert = is_one_of(INERT, words.first());
        let interprets = !is_inert && words.iter().any(is_interpreter);
        let before_program = &all[..all.len() - words.len()];
        for word in if is_inert { before_program } else { all } {
            let (name, value) = word.assignment().unwrap_or(("", &word.text));
            if name.starts_with("GIT_CONFIG_VALUE_") {
                self.script(&format!("git {}", value.trim_start_matches("!git")))?;
            } else if interprets {
                self.code(value)?;
            } else if value.contains([' ', '\t', '\n', ';', '<']) {
                self.script(value)?;
            }
        }
        for start in 0..if is_inert { 1 } else { words.len() } {
            self.program(&words[start..])?;
        }
        if let [program, arguments @ ..] = words
            && among("cd pushd", &program.text)
        {
            let target = operands(arguments).next().map_or("~", |word| &word.text);
            self.enter(target);
        }
        Ok(())
    }

    fn program(&mut self, words: &[Word]) -> Verdict {
        let [program, arguments @ ..] = words else { return Ok(()) };
        for script in publishing::check_program(words)? {
            self.script(&script)?;
        }
        let name = program.program();
        let asks_to_walk = |word: &Word| match word.text.strip_prefix('-') {
            Some(long) if long.starts_with('-') => long.contains("recurs") || long == "-archive",
            Some(letters) if name == "ls" => letters.contains('R'),
            Some(letters) => letters.contains(['r', 'R']) || name == "cp" && letters.contains('a'),
            None => false,
        };
        let was_asked = among(WALKERS_ON_REQUEST, name) && arguments.iter().any(asks_to_walk);
        if !was_asked && !among(WALKERS, name) {
            return Ok(());
        }
        let mut tops: Vec<&str> = operands(arguments)
            .skip(usize::from(among(MATCHERS, name)))
            .map(|word| &*word.text)
            .collect();
        if among("cp mv", name) {
            tops.pop();
        }
        tops.extend(tops.is_empty().then_some("."));
        tops.into_iter()
            .try_for_each(|top| self.guard.closed.check(&self.here().join(top), Reach::Below))
    }

    /// Another language's code, read as the words between its punctuation.
    fn code(&mut self, text: &str) -> Verdict {
        let is_punctuation = |c: char| c.is_whitespace() || "'\"`()[],;\\".contains(c);
        let words: Vec<Word> =
            text.split(is_punctuation).filter(|word| !word.is_empty()).map(Word::plain).collect();
        for start in 0..words.len() {
            publishing::check_program(&words[start..])?;
        }
        let strings = text.split(['\'', '"', '`']).map(Word::plain);
        words.into_iter().chain(strings).try_for_each(|word| self.path(&word))
    }

    fn path(&self, word: &Word) -> Verdict {
        let reach = if word.pattern { Reach::Pattern } else { Reach::Itself };
        // As in `--file=path`, `-d @path` and `-fpath`.
        let value = word.text.split_once(['=', '@']).map(|(_, value)| value);
        let joined = word.text.strip_prefix('-').and_then(|option| option.get(1..));
        for text in [Some(&*word.text), value, joined].into_iter().flatten() {
            for folder in &self.folders {
                self.guard.closed.check(&folder.join(self.guard.expand(text)), reach)?;
            }
        }
        Ok(())
    }

    fn here(&self) -> &Path {
        self.folders.last().unwrap_or(&self.guard.folder)
    }

    fn enter(&mut self, target: &str) {
        self.folders.push(self.here().join(self.guard.expand(target)));
        if self.folders.len() > MAX_FOLDERS {
            self.folders.remove(1);
        }
    }
}

fn from_program(words: &[Word]) -> &[Word] {
    let leads_up = |word: &&Word| word.assignment().is_some() || among(KEYWORDS, &word.text);
    &words[words.iter().take_while(leads_up).count()..]
}

fn operands(arguments: &[Word]) -> impl Iterator<Item = &Word> {
    arguments.iter().filter(|word| !word.text.starts_with('-'))
}

fn is_one_of(names: &str, word: Option<&Word>) -> bool {
    word.is_some_and(|word| among(names, word.program()))
}

fn is_interpreter(word: &Word) -> bool {
    among(INTERPRETERS, word.program().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

fn feeds_a_shell(words: &[Word]) -> bool {
    let wrapped =
        is_one_of("env sudo exec xargs", words.first()) && is_one_of(SHELLS, words.get(1));
    wrapped || is_one_of(SHELLS, words.first()) || is_one_of("eval", words.first())
}
