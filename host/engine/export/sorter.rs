//! Sorts any number of lines in bounded memory, through temporary files.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result};

const RUN_BYTES: usize = if cfg!(test) { 200 } else { 48 << 20 };
/// This many runs of one size are merged into one, which bounds the files that are open.
const MERGE_WIDTH: usize = 32;

#[derive(Default)]
pub struct Sorter {
    lines: Vec<String>,
    bytes: usize,
    /// By how many merges deep they are.
    runs: Vec<Vec<File>>,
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

    fn spill(&mut self) -> Result<()> {
        let (mut lines, mut merged) = (std::mem::take(&mut self.lines), Vec::new());
        self.bytes = 0;
        for level in 0.. {
            let mut run = BufWriter::new(tempfile::tempfile()?);
            merge(std::mem::take(&mut lines), merged, |line| {
                Ok(writeln!(run, "{line}")?)
            })?;
            self.runs
                .resize_with(self.runs.len().max(level + 1), Vec::new);
            self.runs[level].push(run.into_inner()?);
            if self.runs[level].len() < MERGE_WIDTH {
                break;
            }
            merged = std::mem::take(&mut self.runs[level]);
        }
        Ok(())
    }

    /// In the order of their bytes.
    pub fn finish(self, write: impl FnMut(&str) -> Result<()>) -> Result<()> {
        merge(self.lines, self.runs.into_iter().flatten().collect(), write)
    }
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
    let mut heads = BinaryHeap::new();
    for (index, source) in sources.iter_mut().enumerate() {
        heads.extend(
            source
                .next()
                .transpose()?
                .map(|line| Reverse((line, index))),
        );
    }
    while let Some(Reverse((line, index))) = heads.pop() {
        write(&line)?;
        heads.extend(
            sources[index]
                .next()
                .transpose()?
                .map(|line| Reverse((line, index))),
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_come_back_sorted_through_two_levels_of_runs() {
        let (mut sorter, mut rng, mut sorted) = (
            super::Sorter::default(),
            fastrand::Rng::with_seed(1),
            Vec::new(),
        );
        let mut lines: Vec<_> = (0..3000).map(|_| rng.u16(..).to_string()).collect();
        lines
            .iter()
            .for_each(|line| sorter.push(line.clone()).unwrap());
        assert_eq!(sorter.runs.len(), 2);
        let keep = |line: &str| {
            sorted.push(line.to_owned());
            Ok(())
        };
        sorter.finish(keep).unwrap();
        lines.sort();
        assert_eq!(sorted, lines);
    }
}
