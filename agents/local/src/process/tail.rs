//! Keeping the end of what a process prints.

use std::collections::VecDeque;
use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};

/// How long to keep reading a pipe that some stray process still holds open.
const LAST_WORDS: Duration = Duration::from_millis(500);

pub(crate) struct Tail {
    bytes: VecDeque<u8>,
    limit: usize,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { bytes: VecDeque::new(), limit }
    }

    /// Reads `pipe` for as long as `work` takes, and then what is left in it.
    pub async fn record<T>(
        &mut self,
        pipe: impl AsyncRead + Unpin,
        work: impl Future<Output = T>,
    ) -> T {
        let mut reading = pin!(self.read_to_end(pipe));
        let mut work = pin!(work);
        tokio::select! {
            () = &mut reading => work.await,
            outcome = &mut work => {
                let _ = tokio::time::timeout(LAST_WORDS, reading).await;
                outcome
            }
        }
    }

    pub fn into_text(mut self) -> String {
        String::from_utf8_lossy(self.bytes.make_contiguous()).into_owned()
    }

    async fn read_to_end(&mut self, mut pipe: impl AsyncRead + Unpin) {
        let mut chunk = vec![0; 16 * 1024];
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            self.bytes.extend(&chunk[..length]);
            self.bytes.drain(..self.bytes.len().saturating_sub(self.limit));
        }
    }
}
