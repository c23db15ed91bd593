//! What people are told of a crawl, a host and a URL. `status`, `why` and the dashboard all take
//! their words from here, so that they cannot disagree.

pub mod crawl;
pub mod host;
pub mod url;

use super::client::CrawlClient;
use super::shells;
use super::target::Target;

/// The crawl that an answer is about.
#[derive(Clone)]
pub struct Subject {
    /// What selects it in a command, with a space in front. Every command that is shown has this.
    pub flag: String,
    pub is_cluster: bool,
    pub is_running: bool,
}

impl Subject {
    /// Call once the client has had its answer, since only then does it know whether the crawl runs.
    pub fn of(target: &Target, client: &CrawlClient) -> Self {
        Self {
            flag: client.flag(),
            is_cluster: !target.is_one_machines_folder(),
            is_running: client.is_running(),
        }
    }

    /// The step that must follow any other, if the crawl is not running.
    fn restart(&self) -> Option<String> {
        (!self.is_running).then(|| format!("crawlhost{}", self.flag))
    }

    fn how_to_render(&self) -> String {
        if self.is_cluster {
            shells::CLUSTER_REMEDY.into()
        } else {
            shells::command(&self.flag)
        }
    }
}
