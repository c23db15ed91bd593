//! A tab, with cookies and storage of its own that last only as long as it does.

use std::sync::Arc;

use anyhow::Result;
use chromiumoxide_cdp::cdp::browser_protocol::browser::{
    BrowserContextId, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
};
use chromiumoxide_cdp::cdp::browser_protocol::target::{
    AttachToTargetParams, CreateBrowserContextParams, CreateTargetParams,
    DisposeBrowserContextParams,
};
use chromiumoxide_cdp::cdp::browser_protocol::{fetch, inspector, page};
use chromiumoxide_types::Command;
use crawlhost_model::link::UrlParts;
use crossbeam_channel::Receiver;

use crate::browser::Browser;
use crate::protocol::CdpEvent;

/// Starting a tab costs more than most pages do, but one that is kept for long only grows.
const PAGES_PER_TAB: u32 = 50;

pub struct Tab {
    pub browser: Arc<Browser>,
    context: BrowserContextId,
    pub session: String,
    pub frame: page::FrameId,
    pub events: Receiver<CdpEvent>,
    origin: String,
    pub pages: u32,
}

impl Tab {
    /// For pages from this URL's origin.
    pub fn open(browser: Arc<Browser>, url: &str) -> Result<Self> {
        let link = browser.link.clone();
        let context = link
            .call(None, &CreateBrowserContextParams::default())?
            .browser_context_id;
        let ((session, frame), origin) = (Default::default(), UrlParts::of(url).origin.into());
        let mut tab = Self {
            browser,
            context,
            session,
            frame,
            events: crossbeam_channel::never(),
            origin,
            pages: 0,
        };

        let browser_context_id = Some(tab.context.clone());
        let deny = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
        link.call(
            None,
            &SetDownloadBehaviorParams {
                browser_context_id: browser_context_id.clone(),
                ..deny
            },
        )?;
        let (width, height) = (Some(1280), Some(1024));
        let blank = CreateTargetParams {
            browser_context_id,
            width,
            height,
            ..CreateTargetParams::new("about:blank")
        };
        let target_id = link.call(None, &blank)?.target_id;
        tab.frame = page::FrameId::new(target_id.inner());
        tab.session = link
            .call(
                None,
                &AttachToTargetParams {
                    target_id,
                    flatten: Some(true),
                },
            )?
            .session_id
            .into();
        tab.events = link.subscribe(&tab.session);
        tab.send(&inspector::EnableParams::default());
        tab.send(&page::EnableParams::default());
        link.call(Some(&tab.session), &fetch::EnableParams::default())?;
        Ok(tab)
    }

    pub fn suits(&self, url: &str) -> bool {
        self.pages < PAGES_PER_TAB
            && self.origin == UrlParts::of(url).origin
            && self.browser.link.is_open()
    }

    /// Its reply is not waited for.
    pub fn send(&self, command: &impl Command) {
        self.browser.link.send(Some(&self.session), command, None);
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.browser.link.unsubscribe(&self.session);
        self.browser.link.send(
            None,
            &DisposeBrowserContextParams::new(self.context.clone()),
            None,
        );
    }
}
