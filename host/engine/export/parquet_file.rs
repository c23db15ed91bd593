//! Writes rows as Parquet, a row group at a time.

use std::sync::Arc;

use anyhow::{Context, Result};
use crawlhost_util::clock::{Time, parse_w3c};
use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use super::context::ExportContext;
use super::outline::OutlineEntry;
use super::pipeline;
use super::row::Row;
use super::sink::Sink;

/// Users rely on this. [`write_group`] fills its columns in their order.
const SCHEMA: &str = "message page {
    required binary url (STRING);
    optional int32 status;
    optional binary mime (STRING);
    required int32 depth;
    optional binary title (STRING);
    optional binary text (STRING);
    optional double kept_share;
    required int64 fetched_at (TIMESTAMP(MICROS, true));
    required int64 changed_at (TIMESTAMP(MICROS, true));
    optional binary change (STRING);
    optional binary digest (STRING);
    optional binary duplicate_of (STRING);
    optional binary near_duplicate_of (STRING);
    optional binary view_of (STRING);
    optional binary view_kind (STRING);
    optional binary referrer (STRING);
    optional binary error (STRING);
    required group directives (LIST) {
        repeated group list { required binary element (STRING); }
    }
    optional group handler {
        required binary name (STRING);
        required binary hash (STRING);
    }
    required binary fields (JSON);
    optional binary detected_language (STRING);
    optional double language_confidence;
    optional binary markdown (STRING);
    optional group outline (LIST) {
        repeated group list {
            required group element {
                required int32 level;
                required binary text (STRING);
                optional binary anchor (STRING);
                required int64 offset;
            }
        }
    }
}";

/// A row group is written once its rows take this much memory.
const GROUP_BYTES: usize = 32 << 20;
/// What a row, or a heading in it, is taken to cost besides its long texts.
const ROW_OVERHEAD_BYTES: usize = 1024;
const HEADING_OVERHEAD_BYTES: usize = 128;

/// A row that waits for its group.
struct Record {
    row: Row,
    fields: String,
    language: Option<String>,
    confidence: Option<f64>,
}

impl Record {
    fn new(mut row: Row) -> Result<Self> {
        let language = row.detected_language().map(String::from);
        let fields = std::mem::take(&mut row.fields);
        (row.words, row.markdown, row.anchors) = (None, None, Vec::new());
        Ok(Self {
            row,
            language,
            confidence: fields.get("language_confidence").and_then(|it| it.as_f64()),
            fields: serde_json::to_string(&fields)?,
        })
    }

    fn markdown(&self) -> Option<&str> {
        self.row.on_request.as_ref()?.markdown.as_deref()
    }

    fn outline(&self) -> Option<&[OutlineEntry]> {
        self.row.on_request.as_ref()?.outline.as_deref()
    }

    fn size(&self) -> usize {
        let row = &self.row;
        let texts = [
            Some(row.url.as_str()),
            row.title.as_deref(),
            row.text.as_deref(),
            Some(&self.fields),
            self.markdown(),
        ];
        let headings = self.outline().unwrap_or_default().iter();
        let heading_bytes = headings.map(|heading| HEADING_OVERHEAD_BYTES + heading.text.len());
        let text_bytes = texts.into_iter().flatten().map(str::len);
        ROW_OVERHEAD_BYTES + text_bytes.chain(heading_bytes).sum::<usize>()
    }
}

/// Writes the file, and returns the number of rows.
pub fn export(context: &ExportContext, with_markdown: bool, out: &mut Sink) -> Result<u64> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(3)?))
        // A page is ended only between batches, and a thousand texts would make a huge one.
        .set_write_batch_size(32);
    for unique in ["url", "text", "digest", "markdown"] {
        properties = properties.set_column_dictionary_enabled(unique.into(), false);
    }
    let schema = Arc::new(parse_message_type(SCHEMA)?);
    let mut file = SerializedFileWriter::new(out, schema, Arc::new(properties.build()))?;

    let mut records = Vec::new();
    let mut bytes = 0;
    let format = |row: Row| Ok(Some(Record::new(row.with_markdown_if(with_markdown))?));
    let written = pipeline::write_wanted_rows(context, format, |record| {
        bytes += record.size();
        records.push(record);
        if bytes >= GROUP_BYTES {
            write_group(&mut file, &std::mem::take(&mut records))?;
            bytes = 0;
        }
        Ok(())
    })?;
    if !records.is_empty() {
        write_group(&mut file, &records)?;
    }
    file.close()?;
    Ok(written)
}

fn write_group(file: &mut SerializedFileWriter<&mut Sink>, records: &[Record]) -> Result<()> {
    let micros = |text: &str| parse_w3c(text).map_or(0, |Time(micros)| micros as i64);
    let mut group = Group {
        writer: file.next_row_group()?,
        records,
    };
    group.texts(|it| Some(&it.row.url))?;
    group.values::<Int32Type>(|it| it.row.status.map(i32::from))?;
    group.texts(|it| it.row.mime.as_deref())?;
    group.values::<Int32Type>(|it| Some(it.row.depth.into()))?;
    group.texts(|it| it.row.title.as_deref())?;
    group.texts(|it| it.row.text.as_deref())?;
    group.values::<DoubleType>(|it| it.row.kept_share)?;
    group.values::<Int64Type>(|it| Some(micros(&it.row.fetched_at)))?;
    group.values::<Int64Type>(|it| Some(micros(&it.row.changed_at)))?;
    group.texts(|it| it.row.change)?;
    group.texts(|it| it.row.digest.as_deref())?;
    group.texts(|it| it.row.duplicate_of.as_deref())?;
    group.texts(|it| it.row.near_duplicate_of.as_deref())?;
    group.texts(|it| it.row.view_of.as_deref())?;
    group.texts(|it| it.row.view_kind)?;
    group.texts(|it| it.row.referrer.as_deref())?;
    group.texts(|it| it.row.error.as_deref())?;
    group.directives()?;
    group.texts(|it| Some(&it.row.handler.as_ref()?.name))?;
    group.texts(|it| Some(&it.row.handler.as_ref()?.hash))?;
    group.texts(|it| Some(&it.fields))?;
    group.texts(|it| it.language.as_deref())?;
    group.values::<DoubleType>(|it| it.confidence)?;
    group.texts(Record::markdown)?;
    group.outline::<Int32Type>(|heading| Some(heading.level.into()))?;
    group.outline::<ByteArrayType>(|heading| Some(heading.text.as_str().into()))?;
    group.outline::<ByteArrayType>(|heading| heading.anchor.as_deref().map(ByteArray::from))?;
    group.outline::<Int64Type>(|heading| Some(heading.offset as i64))?;
    group.writer.close()?;
    Ok(())
}

/// One place in a column, in Parquet's encoding of nested values.
struct Cell<T> {
    /// The value, or else the definition level: how many of the groups around it are present.
    value: Result<T, i16>,
    /// Whether it continues the list of the cell before.
    is_repeated: bool,
}

/// Returns the cells of one row's list. `empty_level` is the definition level of a list without items.
fn list_cells<T>(items: impl Iterator<Item = Option<T>>, empty_level: i16) -> Vec<Cell<T>> {
    let mut values: Vec<_> = items.map(|item| item.ok_or(empty_level + 1)).collect();
    if values.is_empty() {
        values.push(Err(empty_level));
    }
    let cell = |(index, value)| Cell {
        value,
        is_repeated: index > 0,
    };
    values.into_iter().enumerate().map(cell).collect()
}

fn single_cell<T>(value: Option<T>) -> Cell<T> {
    Cell {
        value: value.ok_or(0),
        is_repeated: false,
    }
}

/// A row group. Each method writes its next column.
struct Group<'a, 'b> {
    writer: SerializedRowGroupWriter<'a, &'b mut Sink>,
    records: &'a [Record],
}

impl Group<'_, '_> {
    fn texts(&mut self, text: impl Fn(&Record) -> Option<&str>) -> Result<()> {
        self.values::<ByteArrayType>(|record| text(record).map(ByteArray::from))
    }

    fn values<T: DataType>(&mut self, value: impl Fn(&Record) -> Option<T::T>) -> Result<()> {
        self.column::<T>(self.records.iter().map(value).map(single_cell))
    }

    fn directives(&mut self) -> Result<()> {
        let cells = self.records.iter().flat_map(|record| {
            let directives = record.row.directives.iter();
            list_cells(directives.map(|name| Some(name.as_str().into())), 0)
        });
        self.column::<ByteArrayType>(cells)
    }

    fn outline<T: DataType>(
        &mut self,
        value: impl Fn(&OutlineEntry) -> Option<T::T>,
    ) -> Result<()> {
        let cells = self.records.iter().flat_map(|it| match it.outline() {
            Some(headings) => list_cells(headings.iter().map(&value), 1),
            None => vec![single_cell(None)],
        });
        self.column::<T>(cells)
    }

    fn column<T: DataType>(&mut self, cells: impl Iterator<Item = Cell<T::T>>) -> Result<()> {
        let column = self.writer.next_column()?;
        let mut column = column.context("the Parquet schema lacks a column")?;
        let writer = column.typed::<T>();
        let present = writer.get_descriptor().max_def_level();
        let (mut values, mut definitions, mut repetitions) = (Vec::new(), Vec::new(), Vec::new());
        for cell in cells {
            definitions.push(*cell.value.as_ref().err().unwrap_or(&present));
            repetitions.push(i16::from(cell.is_repeated));
            values.extend(cell.value);
        }
        writer.write_batch(&values, Some(&definitions), Some(&repetitions))?;
        Ok(column.close()?)
    }
}
