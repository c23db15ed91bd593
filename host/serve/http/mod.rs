//! The server's side of HTTP: connections, routes and answers.

mod connections;
mod dashboard;
mod job_routes;
mod reply;
mod request;
mod routes;
mod services;

pub use connections::accept;
pub use reply::GUARD_HEADERS;
pub use services::Services;
