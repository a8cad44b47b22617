//! Splitting shell text into simple commands, as far as that can be done without running it.

use std::collections::HashMap;

const MAX_DEPTH: usize = 24;
const MAX_VALUE_BYTES: usize = 1024;
/// Stands in a word for what only running would tell.
const UNKNOWN: &str = "$";

pub(super) type Variables = HashMap<String, String>;

#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    /// Without its quotes, and with known variables filled in.
    pub text: String,
    /// Part of it is known only when it runs.
    pub computed: bool,
    /// It has a wildcard outside quotes.
    pub pattern: bool,
}

impl Word {
    pub fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    /// The last part of a path.
    pub fn program(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    pub fn assignment(&self) -> Option<(&str, &str)> {
        self.text.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(in_name))
    }
}

#[derive(Debug, Default)]
pub(super) struct Command {
    /// As it was written, up to its last word.
    pub source: String,
    pub words: Vec<Word>,
    /// What it is redirected to or from.
    pub files: Vec<Word>,
}

#[derive(Debug, Default)]
pub(super) struct Script {
    /// Those inside substitutions too.
    pub commands: Vec<Command>,
    /// The text of here-documents and here-strings.
    pub inputs: Vec<String>,
    /// It has more than words, quotes, redirections and the operators between commands.
    pub intricate: bool,
}

/// Gives `None` for text that is nested too deeply.
pub(super) fn parse(text: &str, variables: &Variables) -> Option<Script> {
    let variables = variables.clone();
    let mut parser = Parser { rest: text, variables, script: Script::default(), depth: 0 };
    parser.commands(None)?;
    Some(parser.script)
}

fn in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

struct HereDocument {
    end: String,
    expands: bool,
}

struct Parser<'a> {
    rest: &'a str,
    variables: Variables,
    script: Script,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn commands(&mut self, closer: Option<char>) -> Option<()> {
        self.depth += 1;
        self.script.intricate |= closer.is_some();
        (self.depth <= MAX_DEPTH).then_some(())?;
        let (mut command, mut start, mut documents) = (Command::default(), self.rest, Vec::new());
        loop {
            self.take_while(|c| c == ' ' || c == '\t');
            if command.words.is_empty() {
                start = self.rest;
            }
            let after_number = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
            match self.peek() {
                _ if self.skip("\\\n") => {}
                Some('#') => drop(self.take_while(|c| c != '\n')),
                _ if after_number.starts_with(['<', '>']) => {
                    self.rest = after_number;
                    self.redirection(&mut command, &mut documents, closer)?;
                }
                Some(c) if Some(c) != closer && !";&|\n()".contains(c) => {
                    command.words.push(self.word(closer)?);
                    if command.words.len() == 1 {
                        command.source.clear();
                    }
                    command.source += &start[command.source.len()..start.len() - self.rest.len()];
                }
                _ => {
                    self.finish(std::mem::take(&mut command));
                    match self.next() {
                        end if end.is_none() || end == closer => break,
                        Some('(') => self.commands(Some(')'))?,
                        Some(')') => self.script.intricate = true,
                        Some('\n') => self.here_documents(std::mem::take(&mut documents))?,
                        _ => {}
                    }
                }
            }
        }
        self.depth -= 1;
        Some(())
    }

    fn finish(&mut self, command: Command) {
        for word in &command.words {
            match word.assignment() {
                Some((name, value)) if !word.computed && value.len() <= MAX_VALUE_BYTES => {
                    self.variables.insert(name.to_owned(), value.to_owned());
                }
                _ if word.text == "export" => {}
                _ => break,
            }
        }
        if !command.words.is_empty() || !command.files.is_empty() {
            self.script.commands.push(command);
        }
    }

    fn redirection(
        &mut self,
        command: &mut Command,
        documents: &mut Vec<HereDocument>,
        closer: Option<char>,
    ) -> Option<()> {
        if self.skip("<(") || self.skip(">(") {
            return self.commands(Some(')'));
        }
        let operators = ["<<<", "<<-", "<<", ">>", ">&", "<&", ">|", "<>", "<", ">"];
        let operator = operators.into_iter().find(|operator| self.skip(operator))?;
        self.take_while(|c| c == ' ' || c == '\t');
        let expands = !self.rest.starts_with(['\'', '"', '\\']);
        let target = self.word(closer)?;
        self.script.intricate |= operator.starts_with("<<");
        match operator {
            "<<<" => self.script.inputs.push(target.text),
            "<<" | "<<-" => documents.push(HereDocument { end: target.text, expands }),
            ">&" | "<&" if target.text.parse::<u8>().is_ok() => {}
            _ => command.files.push(target),
        }
        Some(())
    }

    fn here_documents(&mut self, documents: Vec<HereDocument>) -> Option<()> {
        for HereDocument { end, expands } in documents {
            let (whole, mut length) = (self.rest, 0);
            while !self.rest.is_empty() {
                let line = self.take_while(|c| c != '\n');
                self.next();
                if line.trim_start_matches('\t') == end {
                    break;
                }
                length = whole.len() - self.rest.len();
            }
            self.script.inputs.push(whole[..length].to_owned());
            if expands {
                let after = std::mem::replace(&mut self.rest, &whole[..length]);
                self.quoted(&mut Word::default(), None)?;
                self.rest = after;
            }
        }
        Some(())
    }

    fn word(&mut self, closer: Option<char>) -> Option<Word> {
        let mut word = Word::default();
        while let Some(c) =
            self.peek().filter(|&c| Some(c) != closer && !" \t\n;&|()<>".contains(c))
        {
            self.next();
            match c {
                '\\' => word.text.extend(self.next().filter(|&c| c != '\n')),
                '\'' => {
                    word.text += self.take_while(|c| c != '\'');
                    self.script.intricate |= self.next().is_none();
                }
                '"' => self.quoted(&mut word, Some('"'))?,
                '$' if self.rest.starts_with(['\'', '"']) => self.script.intricate = true,
                '$' | '`' => self.expansion(c, &mut word)?,
                '~' if word.text.is_empty() || word.text.ends_with('=') => {
                    // `~name` is taken for the person's own.
                    self.take_while(in_name);
                    self.variable("HOME", &mut word);
                }
                _ => {
                    word.pattern |= "*?[{".contains(c);
                    self.script.intricate |= c == '{';
                    word.text.push(c);
                }
            }
        }
        Some(word)
    }

    fn quoted(&mut self, word: &mut Word, end: Option<char>) -> Option<()> {
        while let Some(c) = self.next() {
            match c {
                _ if Some(c) == end => return Some(()),
                '\\' if self.rest.starts_with(['$', '`', '"', '\\', '\n']) => {
                    word.text.extend(self.next().filter(|&c| c != '\n'));
                }
                '$' | '`' => self.expansion(c, word)?,
                _ => word.text.push(c),
            }
        }
        self.script.intricate = true;
        Some(())
    }

    fn expansion(&mut self, opener: char, word: &mut Word) -> Option<()> {
        if opener == '`' || self.rest.starts_with('(') {
            let closer = if opener == '$' && self.skip("(") { ')' } else { '`' };
            let name = if self.rest.starts_with("pwd") { "PWD" } else { "" };
            self.commands(Some(closer))?;
            self.variable(name, word);
        } else {
            let braced = self.skip("{");
            let name = self.take_while(in_name);
            // What follows the name in `${name:-other}` is read as more of the word.
            word.computed |= braced && !self.skip("}");
            self.variable(name, word);
        }
        Some(())
    }

    fn variable(&mut self, name: &str, word: &mut Word) {
        self.script.intricate = true;
        let known =
            if name == "PWD" { Some(".") } else { self.variables.get(name).map(String::as_str) };
        word.computed |= known.is_none();
        word.text += known.unwrap_or(UNKNOWN);
    }
}
