//! Visiting pages again, under `--recrawl` or `--refresh`.

pub mod lastmod;
pub mod recrawl;
pub mod refresh;
