//! Prose that a command is given as a file.

use std::fs::File;
use std::path::Path;

use nightdesk_engine::files::read_text;
use nightdesk_rules::Invalid;

/// `-` is standard input.
pub fn read_prose(path: &Path) -> Result<String, Invalid> {
    let text = match path.to_str() {
        Some("-") => read_text(Ok(std::io::stdin()), 1),
        _ => read_text(File::open(path), 1),
    };
    let placed =
        |Invalid { message, fix }| Invalid::new(format!("{}: {message}", path.display()), fix);
    Ok(text.map_err(placed)?.replace("\r\n", "\n"))
}

/// Nothing that is there already is written over.
pub fn write_new(path: &Path, text: &str) -> Result<(), Invalid> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let file = folder.and_then(|()| File::create_new(path));
    file.and_then(|mut file| std::io::Write::write_all(&mut file, text.as_bytes())).map_err(
        |error| {
            Invalid::new(
                format!("cannot write {} ({error})", path.display()),
                "name a place that is free",
            )
        },
    )
}
