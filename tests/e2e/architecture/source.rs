//! Reading a crate's modules as tokens, without comments and without test code.

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

pub const ENGINE_CRATES: [&str; 4] =
    ["engine/config", "engine/core", "engine/runtime", "engine/store"];

pub struct Module {
    /// The crate's folder, like `engine/core`.
    pub folder: String,
    /// The module's path in its crate. Empty for the crate's root.
    pub path: Vec<String>,
    pub file: String,
    /// Each bracket and each punctuation character is one token. Literals keep their quotes.
    pub tokens: Vec<String>,
}

pub fn read_file(path: &str) -> Option<String> {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).ok()
}

/// The modules of the repository's crates in `folders`.
pub fn load(folders: &[&str]) -> Vec<Module> {
    folders.iter().flat_map(|folder| load_crate(folder, &read_file)).collect()
}

/// The modules of a made-up crate, from the names and texts of its files under `src/`.
pub fn example(folder: &str, files: &[(&str, &str)]) -> Vec<Module> {
    load_crate(folder, &|path| {
        let (_, text) = files.iter().find(|(name, _)| path == format!("{folder}/src/{name}"))?;
        Some(text.to_string())
    })
}

/// A crate's root comes first, and then its modules in the order of their declarations.
fn load_crate(folder: &str, read: &dyn Fn(&str) -> Option<String>) -> Vec<Module> {
    let mut loader = Loader { folder, read, modules: Vec::new() };
    loader.add_file(Vec::new());
    loader.modules
}

struct Loader<'a> {
    folder: &'a str,
    read: &'a dyn Fn(&str) -> Option<String>,
    modules: Vec<Module>,
}

impl Loader<'_> {
    fn add_file(&mut self, path: Vec<String>) {
        let name = if path.is_empty() { "lib".to_owned() } else { path.join("/") };
        let stem = format!("{}/src/{name}", self.folder);
        for file in [format!("{stem}.rs"), format!("{stem}/mod.rs")] {
            if let Some(text) = (self.read)(&file) {
                let code = text.parse().unwrap_or_else(|error| panic!("{file}: {error}"));
                return self.add_module(path, file, code);
            }
        }
        panic!("there is no file for the module {stem}");
    }

    fn add_module(&mut self, path: Vec<String>, file: String, code: TokenStream) {
        let folder = self.folder.to_owned();
        self.modules.push(Module { folder, path, file, tokens: Vec::new() });
        self.add_tokens(self.modules.len() - 1, code);
    }

    fn add_tokens(&mut self, module: usize, code: TokenStream) {
        let mut trees = code.into_iter().peekable();
        while let Some(tree) = trees.next() {
            match tree {
                TokenTree::Punct(punct) if punct.as_char() == '#' => {
                    trees.next_if(|next| next.to_string() == "!");
                    let attribute = trees.next().map(|next| next.to_string().replace(' ', ""));
                    if attribute.as_deref() == Some("[cfg(test)]") {
                        trees.find(ends_item);
                    }
                }
                TokenTree::Ident(keyword) if keyword == "mod" => {
                    let mut path = self.modules[module].path.clone();
                    path.push(trees.next().unwrap().to_string());
                    if let Some(TokenTree::Group(body)) = trees.next() {
                        self.add_module(path, self.modules[module].file.clone(), body.stream());
                    } else {
                        self.add_file(path);
                    }
                }
                TokenTree::Group(group) => {
                    let (open, close) = match group.delimiter() {
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::Parenthesis | Delimiter::None => ("(", ")"),
                    };
                    self.modules[module].tokens.push(open.to_owned());
                    self.add_tokens(module, group.stream());
                    self.modules[module].tokens.push(close.to_owned());
                }
                other => self.modules[module].tokens.push(other.to_string()),
            }
        }
    }
}

fn ends_item(tree: &TokenTree) -> bool {
    match tree {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        TokenTree::Punct(punct) => punct.as_char() == ';',
        TokenTree::Ident(_) | TokenTree::Literal(_) => false,
    }
}

impl Module {
    /// The top-level module that this module is part of.
    pub fn top_level(&self) -> &str {
        self.path.first().map_or("lib", String::as_str)
    }

    /// The tokens with a space before and after each, for searching.
    pub fn code(&self) -> String {
        format!(" {} ", self.tokens.join(" "))
    }

    /// The contents of the string literals, with escaped line breaks as spaces.
    pub fn strings(&self) -> Vec<String> {
        let mut strings = Vec::new();
        for token in &self.tokens {
            if let Some((_, rest)) = token.split_once('"')
                && let Some((text, _)) = rest.rsplit_once('"')
            {
                strings.push(text.replace("\\n", " ").replace('\\', ""));
            }
        }
        strings
    }
}
