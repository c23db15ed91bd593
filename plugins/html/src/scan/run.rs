//! Runs a scan from the start of a page to its end.

use super::collector::Collector;
use super::fast_path;
use super::options::ScanOptions;
use super::scanner::Scanner;

/// Scans a whole page, and returns what it found.
pub fn scan<'a>(source: &'a str, options: ScanOptions<'a>) -> Collector<'a> {
    let mut scanner = Scanner::new(source, options);
    let mut at = 0;
    // Any tag may name an asset in its attributes, which the fast path skips.
    if !options.wants_assets {
        at = fast_path::scan(&mut scanner, at);
    }
    while at < source.len() {
        at = scanner.advance(at);
    }
    scanner.collector.finish();
    scanner.collector
}
