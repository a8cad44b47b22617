//! Accepting connections, only so many that a flood leaves memory and files for the work.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Further ones wait in the system's queue.
const MOST_CONNECTIONS: usize = 512;
/// The last places go round, one request at a time, so that a crowd cannot lock the person out.
const PLACES_FOR_ONE_REQUEST: usize = 128;
/// For a request's head, and so also between two requests.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);
const LONGEST_SILENCE_IN_A_CROWD: Duration = Duration::from_secs(5);
const LONGEST_LINGER: Duration = Duration::from_secs(2);
const BUFFER_BYTES: usize = 32 << 10;

/// Returns once `stop` is cancelled and the requests that were under way are answered.
pub(crate) async fn serve(mut socket: TcpListener, app: Router, stop: CancellationToken) {
    let (places, connections) = (Arc::new(Semaphore::new(MOST_CONNECTIONS)), TaskTracker::new());
    stop.run_until_cancelled(async {
        while let Ok(place) = places.clone().acquire_owned().await {
            let (stream, _) = Listener::accept(&mut socket).await;
            let is_crowded = places.available_permits() < PLACES_FOR_ONE_REQUEST;
            let conversation = converse(stream, app.clone(), is_crowded, stop.child_token());
            connections.spawn(async move {
                conversation.await;
                drop(place);
            });
        }
    })
    .await;
    drop(socket);
    connections.close();
    connections.wait().await;
}

async fn converse(mut stream: TcpStream, app: Router, is_crowded: bool, stop: CancellationToken) {
    stream.set_nodelay(true).ok();
    if answer(&mut stream, app, is_crowded, &stop).await.is_ok() {
        // Closing on a sender that still writes would reset it before it has read its refusal.
        let drain = async { tokio::io::copy(&mut stream, &mut tokio::io::sink()).await };
        stop.run_until_cancelled(tokio::time::timeout(LONGEST_LINGER, drain)).await;
    }
}

async fn answer(
    stream: &mut TcpStream,
    app: Router,
    is_crowded: bool,
    stop: &CancellationToken,
) -> hyper::Result<()> {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(if is_crowded { LONGEST_SILENCE_IN_A_CROWD } else { LONGEST_SILENCE })
        .keep_alive(!is_crowded)
        .max_buf_size(BUFFER_BYTES)
        // A request whose sender hangs up is still finished, and keeps its room until then.
        .half_close(true)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(app));
    let mut connection = pin!(connection);
    if let Some(ended) = stop.run_until_cancelled(connection.as_mut()).await {
        return ended;
    }
    connection.as_mut().graceful_shutdown();
    connection.await
}
