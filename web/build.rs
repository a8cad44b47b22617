//! Builds the client inside `OUT_DIR`, and lists its files for `lib.rs` to embed.

use std::error::Error;
use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use flate2::Compression;
use flate2::write::GzEncoder;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const LOCK: &str = "package-lock.json";
const SOURCES: [&str; 8] = [
    "index.html",
    "package.json",
    LOCK,
    "public",
    "src",
    "tsconfig.json",
    "vite.config.ts",
    "worker",
];

fn main() -> ExitCode {
    let Err(error) = build() else { return ExitCode::SUCCESS };
    eprintln!("The web client could not be built: {error}");
    eprintln!("The build needs npm and Node.js 20.19, 22.12 or later.");
    eprintln!("To build without the client, pass `--no-default-features` to cargo.");
    ExitCode::FAILURE
}

fn build() -> Result {
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let client = out.join("client");
    fs::create_dir_all(&client)?;
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
        copy_source(Path::new(source), &client)?;
    }
    install(&client)?;
    npm(&client, &["run", "build"])?;
    Ok(fs::write(out.join("files.rs"), files_expression(&client.join("dist"))?)?)
}

fn copy_source(source: &Path, client: &Path) -> Result {
    if client.join(source).is_dir() {
        fs::remove_dir_all(client.join(source))?;
    }
    for file in files_in(source)? {
        let copy = client.join(&file);
        fs::create_dir_all(copy.parent().unwrap_or(client))?;
        fs::write(copy, fs::read(file)?)?;
    }
    Ok(())
}

fn install(client: &Path) -> Result {
    let lock = fs::read(LOCK)?;
    let installed = client.join("node_modules/.installed-lock.json");
    if fs::read(&installed).is_ok_and(|installed| installed == lock) {
        return Ok(());
    }
    npm(client, &["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit"])?;
    Ok(fs::write(installed, lock)?)
}

fn npm(folder: &Path, arguments: &[&str]) -> Result {
    let mut npm = Command::new("npm");
    // Cargo reads a build script's stdout as instructions, so send npm's output to stderr.
    npm.args(arguments).current_dir(folder).stdout(std::io::stderr());
    let status = npm.status().map_err(|error| format!("could not start `npm`: {error}"))?;
    if !status.success() {
        return Err(format!("`npm {}` failed ({status})", arguments.join(" ")).into());
    }
    Ok(())
}

/// Returns the Rust expression that `lib.rs` includes as its list of files.
fn files_expression(dist: &Path) -> Result<String> {
    let mut entries = String::new();
    for file in files_in(dist)? {
        let path = format!("/{}", file.strip_prefix(dist)?.display());
        let content_type = content_type(&path)?;
        let gzipped = match gzip(&file)? {
            Some(gzip_path) => format!("Some(include_bytes!({gzip_path:?}))"),
            None => "None".to_owned(),
        };
        writeln!(
            entries,
            "File {{ path: {path:?}, content_type: {content_type:?}, \
             bytes: include_bytes!({file:?}), gzipped: {gzipped} }},"
        )?;
    }
    Ok(format!("&[{entries}]"))
}

/// Writes a compressed copy and returns its path, unless the copy would not be smaller.
fn gzip(file: &Path) -> Result<Option<PathBuf>> {
    let bytes = fs::read(file)?;
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(&bytes)?;
    let gzipped = encoder.finish()?;
    if gzipped.len() >= bytes.len() {
        return Ok(None);
    }
    let path = file.with_added_extension("gz");
    fs::write(&path, gzipped)?;
    Ok(Some(path))
}

fn content_type(path: &str) -> Result<&'static str> {
    Ok(match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("png") => "image/png",
        Some("svg") => "image/svg+xml",
        Some("webmanifest") => "application/manifest+json",
        _ => return Err(format!("{path} has no content type: add one to web/build.rs").into()),
    })
}

/// Returns the files under `path` in sorted order. Skips hidden files, such as editor backups.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            files.extend(files_in(&entry.path())?);
        }
    }
    files.sort();
    Ok(files)
}
