//! The core in simulated time. The web asserts politeness on every request; the tests add the rest.

mod breadth;
mod cluster;
mod driver;
mod one_machine;
mod session;
mod subresources;
mod swaps;
mod web;
