//! One host's URLs, with a FIFO queue on disk for each priority band.

use std::collections::VecDeque;

use anyhow::Result;
use crawlhost_model::link::{HostId, Link, UrlId, UrlParts};
use crawlhost_state::{Db, DiskQueue};
use serde::{Deserialize, Serialize};

use crate::config::PluginHashes;
use crate::schedule::round_robin::{Band, WeightedRoundRobin};

/// Which URLs a host may fetch.
#[derive(Clone, Copy, PartialEq)]
pub enum Eligibility {
    Any,
    /// A page limit is reached. Revisits go on, since they add no page.
    Revisits,
}

impl Eligibility {
    pub fn covers(self, link: &Link) -> bool {
        self == Self::Any || link.previous.is_some()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Bands {
    queues: Vec<(Band, DiskQueue<Link>)>,
    round_robin: WeightedRoundRobin,
}

impl Bands {
    fn best(&self) -> Option<Band> {
        self.queues.iter().map(|(band, _)| *band).max()
    }

    fn pop(&mut self, db: &mut Db) -> Result<Option<Link>> {
        let mut bands = self.queues.iter().map(|(band, _)| band.index());
        let picked = self.round_robin.pick(bands.clone());
        let Some(index) = bands.position(|band| Some(band) == picked) else {
            return Ok(None);
        };
        let (_, queue) = &mut self.queues[index];
        let link = queue.pop(db)?;
        if queue.is_empty() {
            self.queues.swap_remove(index);
        }
        Ok(link)
    }

    fn flush(&mut self, db: &mut Db) -> Result<()> {
        let best = self.best();
        for (band, queue) in &mut self.queues {
            // Only the best band keeps its first block in memory.
            if Some(*band) != best {
                queue.release_head();
            }
            queue.flush(db)?;
        }
        Ok(())
    }
}

/// Invariant: no disk queue here is empty.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostQueue {
    host: HostId,
    last_queue_id: u32,
    /// Hash of the filters and prioritizers by which the bands were sorted.
    scorers: u64,
    /// New pages and revisits take turns, so that neither starves however many the other has.
    new: Bands,
    revisits: Bands,
    is_revisits_turn: bool,
    /// URLs that were scored before the last swap of plugins, best band first. They are scored
    /// again before any is fetched.
    outdated: VecDeque<DiskQueue<Link>>,
    /// Hash of the filters that have accepted all of the outdated URLs, if that is known.
    #[serde(skip)]
    outdated_passed: Option<u64>,
    /// URLs on a port that does not answer, set aside so that the host's other ports can go on.
    deferred: Option<DiskQueue<Link>>,
}

impl HostQueue {
    pub fn new(host: HostId) -> Self {
        Self {
            host,
            last_queue_id: 0,
            scorers: 0,
            new: Bands::default(),
            revisits: Bands::default(),
            is_revisits_turn: false,
            outdated: VecDeque::new(),
            outdated_passed: None,
            deferred: None,
        }
    }

    fn new_queue(&mut self) -> DiskQueue<Link> {
        self.last_queue_id = self.last_queue_id.wrapping_add(1);
        DiskQueue::new(self.host.0, self.last_queue_id)
    }

    fn queues(&self) -> impl Iterator<Item = &DiskQueue<Link>> {
        let sorted = self.new.queues.iter().chain(&self.revisits.queues);
        let sorted = sorted.map(|(_, queue)| queue);
        sorted.chain(&self.outdated).chain(&self.deferred)
    }

    fn take_sorted(&mut self) -> Vec<(Band, DiskQueue<Link>)> {
        let mut sorted = std::mem::take(&mut self.new.queues);
        sorted.append(&mut self.revisits.queues);
        sorted
    }

    pub fn len(&self) -> u64 {
        self.queues().map(DiskQueue::len).sum()
    }

    /// The URL's best entry. This reads the whole queue, so call it on a copy, and not on the
    /// core's thread.
    pub fn find(&self, db: &mut Db, url: &str) -> Option<Link> {
        let id = UrlId::on_host(self.host, url);
        let mut search = |text: &str| {
            let is_match =
                |link: &Link| link.url.contains(text) && UrlId::on_host(self.host, &link.url) == id;
            self.queues()
                .filter_map(|queue| queue.find(db, text.as_bytes(), is_match))
                .max_by_key(|link| link.priority)
        };
        // Another spelling nearly always has the same path, and looking for that costs far less
        // than working out every entry's key.
        search(UrlParts::of(url).path).or_else(|| search(""))
    }

    /// Visits every entry, in no particular order.
    pub fn for_each(&self, db: &mut Db, mut visit: impl FnMut(Link) -> Result<()>) -> Result<()> {
        self.queues()
            .try_for_each(|queue| queue.for_each(db, &mut visit))
    }

    pub fn best_band(&self, eligibility: Eligibility) -> Option<Band> {
        match eligibility {
            Eligibility::Any => self.new.best().max(self.revisits.best()),
            Eligibility::Revisits => self.revisits.best(),
        }
    }

    /// Marks all URLs as outdated if the filters or prioritizers have changed. This moves whole
    /// queues, so its cost does not depend on their length.
    pub fn set_scorers(&mut self, plugins: &PluginHashes) {
        if self.scorers == plugins.scorers {
            return;
        }
        let sorted_have_passed = plugins.earlier_scorers == Some(self.scorers);
        let outdated_have_passed =
            self.outdated.is_empty() || self.outdated_passed == Some(plugins.filters);
        self.outdated_passed =
            (sorted_have_passed && outdated_have_passed).then_some(plugins.filters);
        self.scorers = plugins.scorers;
        let mut sorted = self.take_sorted();
        sorted.sort_by_key(|(band, _)| *band);
        for (_, queue) in sorted {
            self.outdated.push_front(queue);
        }
    }

    fn bands_for(&mut self, link: &Link) -> &mut Bands {
        if link.previous.is_some() {
            &mut self.revisits
        } else {
            &mut self.new
        }
    }

    pub fn push(&mut self, db: &mut Db, band: Band, link: &Link) -> Result<()> {
        let mut queues = self.bands_for(link).queues.iter_mut();
        if let Some((_, queue)) = queues.find(|(other, _)| *other == band) {
            return queue.push(db, link);
        }
        let mut queue = self.new_queue();
        queue.push(db, link)?;
        self.bands_for(link).queues.push((band, queue));
        Ok(())
    }

    fn next_bands(&mut self, eligibility: Eligibility) -> &mut Bands {
        self.is_revisits_turn = !self.is_revisits_turn;
        let prefers_revisit = self.is_revisits_turn && !self.revisits.queues.is_empty();
        if prefers_revisit || eligibility == Eligibility::Revisits || self.new.queues.is_empty() {
            &mut self.revisits
        } else {
            &mut self.new
        }
    }

    pub fn pop(&mut self, db: &mut Db, eligibility: Eligibility) -> Result<Option<Link>> {
        self.next_bands(eligibility).pop(db)
    }

    /// A copy of a random URL that is ready to be fetched.
    pub fn sample(
        &mut self,
        db: &mut Db,
        eligibility: Eligibility,
        rng: &mut fastrand::Rng,
    ) -> Result<Option<Link>> {
        match rng.choice(&mut self.next_bands(eligibility).queues) {
            Some((_, queue)) => queue.sample(db, rng),
            None => Ok(None),
        }
    }

    pub fn has_outdated(&self) -> bool {
        !self.outdated.is_empty()
    }

    /// `filters` is the hash of those in use.
    pub fn pop_outdated(&mut self, db: &mut Db, filters: u64) -> Result<Option<Link>> {
        let Some(queue) = self.outdated.front_mut() else {
            return Ok(None);
        };
        let link = queue.pop(db)?;
        if queue.is_empty() {
            self.outdated.pop_front();
        }
        Ok(link.map(|link| Link {
            has_passed_filters: self.outdated_passed == Some(filters),
            ..link
        }))
    }

    pub fn has_deferred(&self) -> bool {
        self.deferred.is_some()
    }

    pub fn defer(&mut self, db: &mut Db, link: &Link) -> Result<()> {
        let queue = self.deferred.take().unwrap_or_else(|| self.new_queue());
        self.deferred.insert(queue).push(db, link)
    }

    /// Marks the deferred URLs as outdated, so that they are scored and queued again.
    pub fn restore_deferred(&mut self) {
        if let Some(queue) = self.deferred.take() {
            self.outdated.push_back(queue);
            self.outdated_passed = None;
        }
    }

    pub fn flush(&mut self, db: &mut Db) -> Result<()> {
        self.new.flush(db)?;
        self.revisits.flush(db)?;
        for queue in self.outdated.iter_mut().chain(&mut self.deferred) {
            queue.flush(db)?;
        }
        Ok(())
    }
}
