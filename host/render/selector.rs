//! Checks the selector of `--wait-for`. Only the browser knows which selectors it takes.

use std::sync::Arc;

use anyhow::{Result, ensure};
use crawlhost_util::format::clip;
use serde_json::Value;

use crate::browser::Browser;
use crate::config::RenderConfig;
use crate::messages::Evaluate;
use crate::sandbox;
use crate::tab::Tab;

/// Fails if the browser refuses `wait_for`. This starts a browser, if there is a selector.
///
/// Without this check, each page would fail with the same error.
pub fn check_selector(config: &RenderConfig) -> Result<()> {
    let Some(css) = &config.wait_for else {
        return Ok(());
    };
    let unique_name = format!("crawlhost-trial-{}", fastrand::u64(..));
    let profile = sandbox::profile_dir(config, &std::env::temp_dir().join(unique_name))?;
    let is_valid = Browser::start(config, &profile).and_then(|browser| {
        let browser = Arc::new(browser);
        let is_valid = is_selector(browser.clone(), config, css);
        browser.stop();
        is_valid
    });
    let _ = std::fs::remove_dir_all(&profile);
    // A browser that fails for another reason is reported with the first page.
    ensure!(is_valid.unwrap_or(true), refusal(css));
    Ok(())
}

fn is_selector(browser: Arc<Browser>, config: &RenderConfig, css: &str) -> Result<bool> {
    let tab = Tab::open(browser, "", config.viewport)?;
    let search = Evaluate {
        expression: &format!("void document.querySelector({})", Value::from(css)),
        context_id: None,
        return_by_value: true,
        await_promise: false,
    };
    let evaluated = tab.connection().call(Some(&tab.session_id), &search)?;
    Ok(evaluated.exception_details.is_none())
}

/// Words the error for a selector that the browser does not take.
pub fn refusal(css: &str) -> String {
    format!(
        "--wait-for '{}' is not a CSS selector that the browser knows; write it like '#results li'",
        clip(css, 200)
    )
}
