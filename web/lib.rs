//! The files of the web client, built by `build.rs`.

#[derive(Debug, Clone, Copy)]
pub struct File {
    /// The URL path, such as `/index.html`.
    pub path: &'static str,
    pub content_type: &'static str,
    pub bytes: &'static [u8],
    /// `None` if compression does not make the file smaller.
    pub gzipped: Option<&'static [u8]>,
}

pub static FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

#[cfg(test)]
mod tests {
    use super::FILES;

    #[test]
    fn the_whole_client_is_under_100_kb_compressed() {
        let total: usize = FILES.iter().map(|file| file.gzipped.unwrap_or(file.bytes).len()).sum();
        assert!(FILES.iter().any(|file| file.path == "/index.html"));
        assert!(total < 100_000, "the client is {total} bytes");
    }
}
