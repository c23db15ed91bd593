//! Keeps any number of short texts in bounded memory, for maps whose values have a fixed size.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

const MAX_IN_MEMORY: usize = if cfg!(test) { 100 } else { 16 << 20 };

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TextId {
    offset: u64,
    length: usize,
}

#[derive(Default)]
pub struct TempTexts {
    file: Option<File>,
    file_size: u64,
    /// The texts that follow those in the file.
    latest: String,
}

impl TempTexts {
    pub fn add(&mut self, text: &str) -> Result<TextId> {
        if self.latest.len() >= MAX_IN_MEMORY {
            self.spill()
                .context("cannot write a temporary file; set TMPDIR to a folder with room")?;
        }
        let offset = self.file_size + self.latest.len() as u64;
        self.latest.push_str(text);
        Ok(TextId {
            offset,
            length: text.len(),
        })
    }

    pub fn get(&self, id: TextId) -> Result<String> {
        if let Some(file) = &self.file
            && id.offset < self.file_size
        {
            let mut bytes = vec![0; id.length];
            file.read_exact_at(&mut bytes, id.offset)?;
            return Ok(String::from_utf8(bytes)?);
        }
        let start = (id.offset - self.file_size) as usize;
        Ok(self.latest[start..start + id.length].into())
    }

    fn spill(&mut self) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        file.write_all(self.latest.as_bytes())?;
        self.file_size += self.latest.len() as u64;
        self.latest.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::TempTexts;

    #[test]
    fn texts_come_back_from_memory_and_from_the_file() {
        let mut texts = TempTexts::default();
        let all: Vec<_> = (0..200).map(|length| "é".repeat(length % 70)).collect();
        let ids: Vec<_> = all.iter().map(|text| texts.add(text).unwrap()).collect();
        assert!(texts.file.is_some());
        for (id, text) in ids.into_iter().zip(all) {
            assert_eq!(texts.get(id).unwrap(), text);
        }
    }
}
