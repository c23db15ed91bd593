//! Converts the state of a crawl folder of format 2, which had its runs and its records in sled.
//!
//! The files are written first. The manifest of the records, which format 2 lacks, then marks them
//! as complete, and only after that is anything removed from sled. So a conversion that is cut
//! short is repeated or finished by the next start.

use anyhow::Result;
use crawlhost_model::link::Key;

use crate::background::CancelFlag;
use crate::block::Block;
use crate::error::{StateDamaged, decode, from_sled};
use crate::keyspace::Keyspace;
use crate::manifest::{Manifest, ManifestRun, manifest_key};
use crate::record::{self, Record, tree_key};
use crate::run::{self, RunBuilder, RunId};
use crate::run_set::MERGE_WIDTH;
use crate::store::Disk;

/// The size of a filter in sled tells how many keys its run has at most.
const BLOOM_BITS_PER_KEY: usize = 12;

/// The parts of a run in sled. The value is a byte of their keys.
#[derive(Clone, Copy)]
enum Section {
    Blocks = 0,
    Bloom = 1,
    FirstKeys = 2,
}

pub fn from_format_2(disk: &Disk) -> Result<()> {
    let sled = &disk.sled;
    let marker = manifest_key(record::TREE);
    if !sled.contains_key(&marker).map_err(from_sled)? && !sled.is_empty() {
        for entry in sled.scan_prefix([Keyspace::Manifest as u8]) {
            let (key, manifest) = entry.map_err(from_sled)?;
            let tree = key[key.len() - 1];
            run::remove_others(&disk.folder, tree, &[])?;
            for ManifestRun { number, .. } in decode::<Manifest>(&manifest)?.runs {
                copy_run(disk, RunId { tree, number })?;
            }
        }
        let manifest = postcard::to_stdvec(&copy_records(disk)?)?;
        sled.insert(marker, manifest).map_err(from_sled)?;
        disk.sync()?;
    }
    for keyspace in Keyspace::OF_RECORDS.into_iter().chain([Keyspace::Run]) {
        for key in sled.scan_prefix([keyspace as u8]).keys() {
            sled.remove(key.map_err(from_sled)?).map_err(from_sled)?;
        }
    }
    Ok(())
}

fn section_prefix(id: RunId, section: Section) -> Vec<u8> {
    Keyspace::Run.key(&[&[id.tree], &id.number.to_be_bytes(), &[section as u8]])
}

fn section_bytes(disk: &Disk, id: RunId, section: Section) -> Result<usize> {
    let chunks = disk.sled.scan_prefix(section_prefix(id, section)).values();
    chunks
        .map(|chunk| Ok(chunk.map_err(from_sled)?.len()))
        .sum()
}

fn copy_run(disk: &Disk, id: RunId) -> Result<()> {
    let missing = || StateDamaged::new("a block is missing from the state");
    let capacity = section_bytes(disk, id, Section::Bloom)? * 8 / BLOOM_BITS_PER_KEY;
    let blocks = section_bytes(disk, id, Section::FirstKeys)? / size_of::<Key>();
    if blocks == 0 {
        return Err(missing().into());
    }
    let mut builder = RunBuilder::create(&disk.folder, id, capacity, CancelFlag::default())?;
    let prefix = section_prefix(id, Section::Blocks);
    for number in 0..blocks as u32 {
        let key = [&prefix[..], &number.to_be_bytes()].concat();
        let bytes = disk.sled.get(key).map_err(from_sled)?;
        let block = bytes.and_then(|bytes| Block::read(bytes.to_vec()));
        let block = block.ok_or_else(missing)?;
        for (index, key) in (0..).map_while(|index| block.key(index)).enumerate() {
            builder.push(key, block.value(index))?;
        }
    }
    builder.finish()?;
    Ok(())
}

/// Writes all records as one run, and returns the manifest that names it.
fn copy_records(disk: &Disk) -> Result<Manifest> {
    let mut keys = Vec::new();
    let mut total_bytes = 0;
    for keyspace in Keyspace::OF_RECORDS {
        for entry in disk.sled.scan_prefix([keyspace as u8]) {
            let (key, value) = entry.map_err(from_sled)?;
            total_bytes += value.len();
            // An empty value only held the place of a queue's next block.
            if !value.is_empty() {
                keys.extend(tree_key(&key).map(|new_key| (new_key, key)));
            }
        }
    }
    keys.sort_unstable();

    let id = RunId {
        tree: record::TREE,
        number: 1,
    };
    run::remove_others(&disk.folder, id.tree, &[])?;
    let mut builder = RunBuilder::create(&disk.folder, id, keys.len(), CancelFlag::default())?;
    for (new_key, key) in keys {
        let value = disk.sled.get(key).map_err(from_sled)?.unwrap_or_default();
        let record = Record(value.as_ref().into());
        builder.push(new_key, &postcard::to_stdvec(&record)?)?;
    }
    builder.finish()?;
    let memtables = total_bytes / record::MEMTABLE_BYTES;
    let run = ManifestRun {
        number: id.number,
        level: memtables.max(1).ilog(MERGE_WIDTH) as u8,
    };
    Ok(Manifest {
        runs: vec![run],
        last_run_number: id.number,
        ..Manifest::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block::BlockBuilder;
    use crate::{Db, DiskMap};

    const RUN: RunId = RunId { tree: 1, number: 7 };

    fn key(n: u32) -> Key {
        Key::new(n, u64::from(n).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    /// Stores a host, and a run of three blocks in which each of 300 keys has its number.
    fn store_as_format_2(disk: &Disk) {
        let insert = |key: Vec<u8>, value: Vec<u8>| disk.sled.insert(key, value).unwrap();
        let part =
            |section, n: u32| [section_prefix(RUN, section), n.to_be_bytes().into()].concat();
        for number in 0..3 {
            let mut block = BlockBuilder::default();
            for n in 100 * number..100 * (number + 1) {
                block.push(key(n), &postcard::to_stdvec(&n).unwrap());
            }
            insert(part(Section::Blocks, number), block.take());
        }
        insert(part(Section::Blocks, 3), Vec::new());
        insert(part(Section::Bloom, 0), vec![0xff; 456]);
        let first_keys = [0, 100, 200].map(|n| key(n).0).concat();
        insert(part(Section::FirstKeys, 0), first_keys);
        insert(manifest_key(RUN.tree), vec![1, 7, 0, 7, 0, 0]);
        insert(Keyspace::Host.key(&[b"a"]), vec![42]);
        insert(Keyspace::Queue.key(&[b"placeholder"]), Vec::new());
    }

    #[test]
    fn runs_and_records_leave_sled_even_if_an_earlier_try_was_cut_short() {
        let folder = tempfile::tempdir().unwrap();
        let disk = Disk::open(folder.path()).unwrap();
        store_as_format_2(&disk);
        copy_run(&disk, RUN).unwrap();
        std::fs::write(RUN.path(folder.path()), "half").unwrap();
        copy_records(&disk).unwrap();
        drop(disk);

        for _ in 0..2 {
            let db = Db::open(folder.path()).unwrap();
            let mut map = DiskMap::<u32>::open(&db, RUN.tree, 10).unwrap();
            for n in 0..400 {
                assert_eq!(map.get(key(n)).unwrap(), (n < 300).then_some(n));
            }
            assert_eq!(db.load(&Keyspace::Host.key(&[b"a"])).unwrap(), Some(42_u8));
            assert_eq!(db.committed::<u8>(Keyspace::Queue).unwrap().count(), 0);
            let sled = &db.store.disk.as_ref().unwrap().sled;
            assert_eq!(sled.len(), 2, "only the manifests should be left");
        }
    }
}
