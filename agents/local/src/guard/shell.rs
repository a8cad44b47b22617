//! Splits a shell script into simple commands, so that each can be checked separately.
//!
//! The script comes from an agent, so this parser accepts only a small subset of the language, and
//! has no recursion. A general parser recurses on nested input, which can overflow the stack.

#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    /// The word with its quotes removed.
    pub text: String,
    /// Whether the word has an unquoted wildcard.
    pub has_wildcard: bool,
}

#[derive(Debug, Default)]
pub(super) struct Command {
    /// The original text, from the first word to the last.
    pub source: String,
    pub words: Vec<Word>,
    /// The files that the command is redirected to or from.
    pub redirections: Vec<Word>,
}

/// Returns `None` if the script has anything other than words, quotes, redirections and operators
/// between commands. The effect of such a script cannot be known without running it.
pub(super) fn parse(text: &str) -> Option<Vec<Command>> {
    let mut parser = Parser { rest: text };
    let mut commands = Vec::new();
    let mut command = Command::default();
    let mut start = text;
    loop {
        parser.skip_blanks();
        if command.words.is_empty() {
            start = parser.rest;
        }
        let after_number = parser.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if parser.skip("\\\n") {
            continue;
        }
        match parser.rest.chars().next() {
            Some('(' | ')') => return None,
            Some('#') => {
                parser.take_while(|c| c != '\n');
            }
            None | Some(';' | '&' | '|' | '\n') => {
                if !command.words.is_empty() || !command.redirections.is_empty() {
                    commands.push(std::mem::take(&mut command));
                }
                if parser.next().is_none() {
                    return Some(commands);
                }
            }
            Some(_) if after_number.starts_with(['<', '>']) => {
                parser.rest = after_number;
                parser.redirection(&mut command)?;
            }
            Some(_) => {
                command.words.push(parser.word()?);
                command.source += &start[command.source.len()..start.len() - parser.rest.len()];
            }
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn skip_blanks(&mut self) {
        self.take_while(|c| c == ' ' || c == '\t');
    }

    fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !predicate(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    fn redirection(&mut self, command: &mut Command) -> Option<()> {
        if self.rest.starts_with("<<") {
            return None;
        }
        let operators = [">>", ">&", "<&", ">|", "<>", "<", ">"];
        let operator = operators.into_iter().find(|operator| self.skip(operator))?;
        self.skip_blanks();
        let target = self.word()?;
        let is_descriptor = operator.ends_with('&') && target.text.parse::<u8>().is_ok();
        if !is_descriptor {
            command.redirections.push(target);
        }
        Some(())
    }

    fn word(&mut self) -> Option<Word> {
        let mut word = Word::default();
        while self.rest.starts_with(|c| !" \t\n;&|()<>".contains(c)) {
            match self.next()? {
                '\\' => word.text.extend(self.next().filter(|&c| c != '\n')),
                '\'' => {
                    word.text += self.take_while(|c| c != '\'');
                    self.next()?;
                }
                '"' => self.double_quoted(&mut word)?,
                '$' | '`' | '{' => return None,
                '~' if word.text.is_empty() || word.text.ends_with('=') => return None,
                c => {
                    word.has_wildcard |= "*?[".contains(c);
                    word.text.push(c);
                }
            }
        }
        Some(word)
    }

    fn double_quoted(&mut self, word: &mut Word) -> Option<()> {
        loop {
            match self.next()? {
                '"' => return Some(()),
                '\\' if self.rest.starts_with(['$', '`', '"', '\\', '\n']) => {
                    word.text.extend(self.next().filter(|&c| c != '\n'));
                }
                '$' | '`' => return None,
                c => word.text.push(c),
            }
        }
    }
}
