//! The files of the web client, as `build.rs` made them.

#[derive(Debug, Clone, Copy)]
pub struct File {
    /// Like `/index.html`.
    pub path: &'static str,
    pub content_type: &'static str,
    pub bytes: &'static [u8],
    /// `None` where compressing gains nothing.
    pub gzipped: Option<&'static [u8]>,
}

pub static FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

#[cfg(test)]
mod tests {
    use super::FILES;

    #[test]
    fn the_whole_client_is_under_100_kb_compressed() {
        let sent: usize = FILES.iter().map(|file| file.gzipped.unwrap_or(file.bytes).len()).sum();
        assert!(FILES.iter().any(|file| file.path == "/index.html"));
        assert!(sent < 100_000, "it is {sent} bytes");
    }
}
