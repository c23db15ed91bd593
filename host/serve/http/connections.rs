//! Accepts connections, and ends those of clients that are slow or have gone.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutStream;

use super::routes::respond;
use super::services::Services;

const MAX_CONNECTIONS: usize = 4096;
/// For a request's head to arrive. It is also how long an idle connection stays.
const HEAD_TIMEOUT: Duration = Duration::from_secs(15);
/// For a client to take more of an answer.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

/// Serves until the future is dropped. `sockets` is how many the process can spare.
pub async fn accept(listener: TcpListener, services: Arc<Services>, sockets: usize) {
    let places = Arc::new(Semaphore::new(sockets.min(MAX_CONNECTIONS)));
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let services = services.clone();
                tokio::spawn(async move {
                    serve(stream, services).await;
                    drop(place);
                });
            }
            // The process is out of descriptors, or the client gave up first.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// If the client closes the connection, hyper drops the call's future, which ends its crawl.
async fn serve(stream: TcpStream, services: Arc<Services>) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(WRITE_TIMEOUT));
    let service = hyper::service::service_fn(|request| {
        let services = services.clone();
        async move { Ok::<_, Infallible>(respond(request, services).await) }
    });
    let _ = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIMEOUT)
        .max_buf_size(64 << 10)
        .serve_connection(TokioIo::new(Box::pin(stream)), service)
        .await;
}
