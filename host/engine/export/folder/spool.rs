//! A list of any length, kept compressed in a file without a name.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek};
use std::marker::PhantomData;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Spool<T> {
    out: BufWriter<zstd::Encoder<'static, File>>,
    items: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Spool<T> {
    pub fn new_in(folder: &Path) -> Result<Self> {
        let encoder = zstd::Encoder::new(tempfile::tempfile_in(folder)?, 1)?;
        Ok(Self {
            out: BufWriter::new(encoder),
            items: PhantomData,
        })
    }

    pub fn push(&mut self, item: &T) -> Result<()> {
        Ok(serde_json::to_writer(&mut self.out, item)?)
    }

    /// Passes the items to `visit`, in the order in which they came.
    pub fn for_each(self, mut visit: impl FnMut(T) -> Result<()>) -> Result<()> {
        let encoder = self.out.into_inner().map_err(|error| error.into_error())?;
        let mut file = encoder.finish()?;
        file.rewind()?;
        let reader = BufReader::new(zstd::Decoder::new(file)?);
        for item in serde_json::Deserializer::from_reader(reader).into_iter() {
            visit(item?)?;
        }
        Ok(())
    }
}
