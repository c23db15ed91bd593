//! What a URL's result changes in the state.

pub mod outcome;
pub mod recorder;
pub mod settle;
pub mod terms;
pub mod views;
pub mod walls;
