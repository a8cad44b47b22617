//! Reading and writing plain text files.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use nightdesk_config::files::read_text;
use nightdesk_rules::InvalidValue;

/// Reads a text file and normalizes its line endings. The path `-` is standard input.
pub fn read_text_file(path: &Path) -> Result<String, InvalidValue> {
    let text = match path.to_str() {
        Some("-") => read_text(Ok(std::io::stdin()), 1),
        _ => read_text(File::open(path), 1),
    };
    let with_path = |InvalidValue { message, fix }| {
        InvalidValue::new(format!("{}: {message}", path.display()), fix)
    };
    Ok(text.map_err(with_path)?.replace("\r\n", "\n"))
}

/// Writes a new file, creating its folder if needed. Fails if the file exists.
pub fn write_new(path: &Path, text: &str) -> Result<(), InvalidValue> {
    let write = || -> io::Result<()> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)?;
        }
        File::create_new(path)?.write_all(text.as_bytes())
    };
    write().map_err(|error| {
        let message = format!("cannot write {} ({error})", path.display());
        InvalidValue::new(message, "choose a writable path that does not exist yet")
    })
}
