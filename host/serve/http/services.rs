//! What the routes work with.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::crawls::Launcher;
use crate::folder::ServerDir;
use crate::jobs::Jobs;
use crate::keys::Keys;
use crate::visits::Visits;

pub struct Services {
    pub dir: ServerDir,
    pub keys: Arc<Keys>,
    pub launcher: Arc<Launcher>,
    pub visits: Visits,
    pub jobs: Arc<Jobs>,
    /// One for each WACZ that may be written at once.
    pub packagers: Arc<Semaphore>,
}
