//! Splitting plain shell text into simple commands, so that each can be checked by itself.

#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    /// Without its quotes.
    pub text: String,
    /// It has a wildcard outside quotes.
    pub pattern: bool,
}

#[derive(Debug, Default)]
pub(super) struct Command {
    /// As it was written, up to its last word.
    pub source: String,
    pub words: Vec<Word>,
    /// What it is redirected to or from.
    pub files: Vec<Word>,
}

/// Returns `None` for text that has more than words, quotes, redirections and the operators
/// between commands. Only running such text would tell what it does.
pub(super) fn parse(text: &str) -> Option<Vec<Command>> {
    let mut parser = Parser { rest: text };
    let (mut commands, mut command, mut start) = (Vec::new(), Command::default(), text);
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
            Some('#') => drop(parser.take_while(|c| c != '\n')),
            None | Some(';' | '&' | '|' | '\n') => {
                if !command.words.is_empty() || !command.files.is_empty() {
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

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len());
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
            command.files.push(target);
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
                    word.pattern |= "*?[".contains(c);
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
