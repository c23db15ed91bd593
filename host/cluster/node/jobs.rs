//! The long jobs of a node, each on a thread of its own: taking partitions over, and merging its chain.

use std::io::{BufReader, BufWriter, Read, Seek, Write};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crawlhost_engine::crawl_dir::CrawlDir;
use crawlhost_engine::driver::CrawlHandle;
use crawlhost_model::link::Partitions;
use crawlhost_store::Bucket;

use crate::segment;
use crate::segment::{SegmentFile, SegmentWriter};
use crate::segment_list::{Segment, SegmentList};

const RECORDS_AT_ONCE: usize = 4096;

pub struct BackgroundJob<T>(JoinHandle<Result<T>>);

impl<T: Send + 'static> BackgroundJob<T> {
    fn start(name: &str, job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        Ok(Self(
            std::thread::Builder::new().name(name.into()).spawn(job)?,
        ))
    }

    /// Takes the job out of `slot` once it has ended.
    pub fn result(slot: &mut Option<Self>) -> Option<Result<T>> {
        let ended = slot.take_if(|job| job.0.is_finished())?;
        Some(
            ended
                .0
                .join()
                .unwrap_or_else(|_| Err(anyhow!("moving partitions hit a bug in crawlhost"))),
        )
    }
}

/// Fetching starts with the first links, so it waits only for the tables, and not for the queues.
pub fn take_over(
    partitions: Partitions,
    chain: SegmentList,
    bucket: Bucket,
    remote: CrawlHandle,
    folder: &CrawlDir,
) -> Result<BackgroundJob<()>> {
    let mut spool = BufWriter::new(tempfile::tempfile_in(folder.scratch()?)?);
    BackgroundJob::start("takeover", move || {
        let (mut records, mut links) = (Vec::new(), 0usize);
        segment::merge(&bucket, chain.only(partitions).pieces(), |mut record| {
            if let Some(link) = record.take_link() {
                spool.write_all(&u32::try_from(link.len())?.to_le_bytes())?;
                spool.write_all(&link)?;
                links += 1;
            }
            records.push(record);
            if records.len() < RECORDS_AT_ONCE {
                Ok(())
            } else {
                remote.inherit(std::mem::take(&mut records))
            }
        })?;
        remote.inherit(records)?;
        remote.take_over(partitions)?;

        let mut spool = BufReader::new(spool.into_inner()?);
        spool.rewind()?;
        let mut next = || {
            let mut length = [0; 4];
            spool.read_exact(&mut length)?;
            let mut link = vec![0; u32::from_le_bytes(length) as usize];
            spool.read_exact(&mut link).map(|()| link)
        };
        for done in (0..links).step_by(RECORDS_AT_ONCE) {
            let batch = (0..RECORDS_AT_ONCE.min(links - done))
                .map(|_| next())
                .collect::<Result<_, _>>()?;
            let mut has_room = remote.tell(move |core, _| core.requeue(batch))?;
            while !has_room {
                std::thread::sleep(Duration::from_millis(5));
                has_room = remote.tell(|_, _| Ok(()))?;
            }
        }
        Ok(())
    })
}

pub fn merge(
    sources: Vec<Segment>,
    bucket: Bucket,
    folder: &CrawlDir,
) -> Result<BackgroundJob<(Vec<Segment>, SegmentFile)>> {
    let mut builder = SegmentWriter::new(folder)?;
    BackgroundJob::start("merge", move || {
        segment::merge(&bucket, &sources, |record| builder.push(&record))?;
        let built = builder.finish()?;
        built
            .upload(&bucket, Duration::MAX)
            .map(|()| (sources, built))
    })
}
