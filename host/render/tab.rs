//! Opens and closes a tab.

use std::sync::Arc;

use anyhow::Result;
use crawlhost_model::link::UrlParts;
use crossbeam_channel::Receiver;

use crate::browser::Browser;
use crate::config::Viewport;
use crate::connection::CdpConnection;
use crate::events::CdpEvent;
use crate::job::PageJob;
use crate::messages::{
    AddScript, AttachToTarget, CdpCommand, CreateBrowserContext, CreateTarget,
    DisposeBrowserContext, DownloadBehavior, EnableFetch, EnableInspector, EnablePage,
    EnableRuntime, SetDownloadBehavior, SetViewport,
};

/// How many pages a tab renders before it is replaced. Opening a tab costs more than most pages
/// do, but a tab's memory only grows.
const PAGES_PER_TAB: u32 = 50;

/// A tab for the pages of one origin. Its cookies and storage are its own, and are deleted when it
/// is dropped.
pub struct Tab {
    browser: Arc<Browser>,
    browser_context_id: String,
    pub session_id: String,
    pub main_frame_id: String,
    pub events: Receiver<CdpEvent>,
    origin: String,
    pub pages_loaded: u32,
    /// Whether it has had a page on its first visit, whose scripts may be from an earlier run.
    may_have_old_files: bool,
}

impl Tab {
    /// Opens a blank tab for pages from the origin of `url`. All its requests are intercepted.
    pub fn open(browser: Arc<Browser>, url: &str, viewport: Viewport) -> Result<Self> {
        let connection = browser.connection.clone();
        let context = connection.call(None, &CreateBrowserContext {})?;
        // If a later step fails, dropping this disposes of the context.
        let mut tab = Self {
            browser,
            browser_context_id: context.browser_context_id,
            session_id: String::new(),
            main_frame_id: String::new(),
            events: crossbeam_channel::never(),
            origin: UrlParts::of(url).origin.into(),
            pages_loaded: 0,
            may_have_old_files: false,
        };

        let deny_downloads = SetDownloadBehavior {
            behavior: DownloadBehavior::Deny,
            browser_context_id: &tab.browser_context_id,
        };
        connection.call(None, &deny_downloads)?;

        let create = CreateTarget {
            url: "about:blank",
            width: viewport.width,
            height: viewport.height,
            browser_context_id: &tab.browser_context_id,
        };
        let target_id = connection.call(None, &create)?.target_id;
        let attach = AttachToTarget {
            target_id: &target_id,
            flatten: true,
        };
        tab.session_id = connection.call(None, &attach)?.session_id;
        // A tab's main frame has the id of the tab itself.
        tab.main_frame_id = target_id;

        tab.events = connection.subscribe(&tab.session_id);
        tab.send(&EnableInspector {});
        tab.send(&EnablePage {});
        tab.send(&EnableRuntime {});
        tab.send(&AddScript {
            source: include_str!("page_load/scripts/open_shadows.js"),
        });
        // A window is larger than its viewport, and cannot be as narrow as a phone's.
        tab.send(&SetViewport {
            width: viewport.width,
            height: viewport.height,
            device_scale_factor: 1,
            mobile: false,
        });
        connection.call(Some(&tab.session_id), &EnableFetch {})?;
        Ok(tab)
    }

    pub fn connection(&self) -> &CdpConnection {
        &self.browser.connection
    }

    /// Whether a page may be this tab's next.
    pub fn can_reuse_for(&self, page: &PageJob) -> bool {
        self.pages_loaded < PAGES_PER_TAB
            && self.origin == UrlParts::of(&page.url).origin
            && !(page.is_revisit && self.may_have_old_files)
            && self.connection().is_open()
    }

    pub fn begin_page(&mut self, page: &PageJob) {
        self.pages_loaded += 1;
        self.may_have_old_files |= !page.is_revisit;
    }

    /// Sends a command to this tab, without waiting for the reply.
    pub fn send(&self, command: &impl CdpCommand) {
        self.connection()
            .send(Some(&self.session_id), command, None);
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.connection().unsubscribe(&self.session_id);
        let dispose = DisposeBrowserContext {
            browser_context_id: &self.browser_context_id,
        };
        self.connection().send(None, &dispose, None);
    }
}
