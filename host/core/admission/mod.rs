//! What happens to a link that the crawl meets: it is queued, held with a reason, or known already.

mod budget;
pub mod detours;
pub mod holding;
mod links;
pub mod outlinks;
pub mod rules;
pub mod scoring;
pub mod seeds;
mod verdicts;

pub use links::Admission;
