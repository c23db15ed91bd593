//! Keeps a crawl with `--login` or `--cookies` signed in.
//!
//! A page that looks signed out may only be closed to this user. So the crawl holds its other pages
//! and runs an *errand*: it asks again for a *witness*, a page that it was given earlier, and signs
//! in if that is refused too. The first page after an errand is sent alone. If it is refused, the
//! session is not to blame. So every errand settles a page, and none can repeat for ever.
//!
//! The state, which the dispatcher consults, is in `dispatch/session.rs`. None of it is stored.

pub mod errand;
mod form;
pub mod lapse;
