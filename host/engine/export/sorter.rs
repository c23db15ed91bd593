//! An external merge sort: sorts any number of lines in bounded memory, through temporary files.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result};

/// Once the lines in memory reach this size, they are written to a file as a sorted run.
const RUN_BYTES: usize = if cfg!(test) { 200 } else { 48 << 20 };
/// This many runs of one level are merged into one, which bounds the number of open files.
const MERGE_WIDTH: usize = 32;

#[derive(Default)]
pub struct Sorter {
    lines: Vec<String>,
    bytes: usize,
    /// The sorted runs, by the number of merges that each has been through.
    levels: Vec<Vec<File>>,
}

impl Sorter {
    pub fn push(&mut self, line: String) -> Result<()> {
        self.bytes += line.capacity();
        self.lines.push(line);
        if self.bytes < RUN_BYTES {
            return Ok(());
        }
        self.spill()
            .context("cannot write a temporary file; set TMPDIR to a folder with room")
    }

    /// Writes the lines in memory as a run, and merges each level that this fills into the next.
    fn spill(&mut self) -> Result<()> {
        self.bytes = 0;
        let mut run = write_run(std::mem::take(&mut self.lines), Vec::new())?;
        for level in &mut self.levels {
            level.push(run);
            if level.len() < MERGE_WIDTH {
                return Ok(());
            }
            run = write_run(Vec::new(), std::mem::take(level))?;
        }
        self.levels.push(vec![run]);
        Ok(())
    }

    /// Passes all lines to `write`, in the order of their bytes.
    pub fn finish(self, write: impl FnMut(&str) -> Result<()>) -> Result<()> {
        let runs = self.levels.into_iter().flatten().collect();
        merge(self.lines, runs, write)
    }
}

/// Merges unsorted lines and sorted runs into a new run.
fn write_run(lines: Vec<String>, runs: Vec<File>) -> Result<File> {
    let mut out = BufWriter::new(tempfile::tempfile()?);
    merge(lines, runs, |line| Ok(writeln!(out, "{line}")?))?;
    Ok(out.into_inner()?)
}

fn merge(
    mut lines: Vec<String>,
    runs: Vec<File>,
    mut write: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    lines.sort_unstable();
    let mut sources: Vec<Box<dyn Iterator<Item = io::Result<String>>>> =
        vec![Box::new(lines.into_iter().map(Ok))];
    for mut run in runs {
        run.rewind()?;
        sources.push(Box::new(BufReader::new(run).lines()));
    }
    // The heap holds the next line of each source, with the index of that source.
    let mut heap = BinaryHeap::new();
    for (index, source) in sources.iter_mut().enumerate() {
        if let Some(first) = source.next() {
            heap.push(Reverse((first?, index)));
        }
    }
    while let Some(Reverse((line, index))) = heap.pop() {
        write(&line)?;
        if let Some(next) = sources[index].next() {
            heap.push(Reverse((next?, index)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Sorter;

    #[test]
    fn lines_come_back_sorted_through_two_levels_of_runs() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut lines: Vec<_> = (0..3000).map(|_| rng.u16(..).to_string()).collect();
        let mut sorter = Sorter::default();
        for line in &lines {
            sorter.push(line.clone()).unwrap();
        }
        assert_eq!(sorter.levels.len(), 2);

        let mut sorted = Vec::new();
        let keep = |line: &str| {
            sorted.push(line.to_owned());
            Ok(())
        };
        sorter.finish(keep).unwrap();
        lines.sort();
        assert_eq!(sorted, lines);
    }
}
