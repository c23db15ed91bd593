//! What the flags for the browser imply for each other.

use std::time::Duration;

use anyhow::{Result, anyhow};
use crawlhost_render::Screenshots;
use regex::RegexSet;

use super::options::Options;
use crate::process::RenderMode;

impl Options {
    /// Returns the mode of the hosts that have none of their own.
    pub(super) fn render_mode(&self) -> RenderMode {
        let mode = match self.render {
            // Whoever asks for screenshots wants them of plain pages too.
            Some(RenderMode::Auto) if self.takes_screenshots() => RenderMode::Always,
            Some(mode) => mode,
            None if self.flag_that_needs_browser().is_some() => RenderMode::Always,
            None => RenderMode::Off,
        };
        match mode {
            RenderMode::Off if self.refresh_unrendered => RenderMode::Auto,
            mode => mode,
        }
    }

    /// Names a flag that was given, and that means nothing unless pages are rendered.
    pub(super) fn flag_that_needs_browser(&self) -> Option<&'static str> {
        if self.takes_screenshots() {
            Some("--screenshots")
        } else if self.selector_to_wait_for().is_some() {
            Some("--wait-for")
        } else if !self.least_render_time().is_zero() {
            Some("--render-wait")
        } else {
            None
        }
    }

    fn takes_screenshots(&self) -> bool {
        self.screenshots.unwrap_or_default() != Screenshots::Off
    }

    /// Returns `--wait-for`, unless it was cleared with `''`.
    pub(super) fn selector_to_wait_for(&self) -> Option<&str> {
        self.wait_for
            .as_deref()
            .filter(|css| !css.trim().is_empty())
    }

    pub(super) fn allowed_posts(&self) -> Result<RegexSet> {
        let patterns = self.allow_post.iter().filter(|pattern| !pattern.is_empty());
        RegexSet::new(patterns).map_err(|error| {
            // The lines before the last only draw where the fault is.
            let error = error.to_string();
            let cause = error
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            anyhow!(
                "--allow-post is not a regular expression ({cause}); write it like /api/catalog"
            )
        })
    }

    pub(super) fn least_render_time(&self) -> Duration {
        self.render_wait.map_or(Duration::ZERO, |time| time.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_for_the_browser_turns_rendering_on_unless_it_was_turned_off() {
        for (settings, expected) in [
            ("viewport = '800x600'", RenderMode::Off),
            ("screenshots = 'off'\nwait-for = ''", RenderMode::Off),
            ("screenshots = 'full'\nrender = 'off'", RenderMode::Off),
            ("wait-for = 'main'\nrender = 'auto'", RenderMode::Auto),
            ("screenshots = 'full'\nrender = 'auto'", RenderMode::Always),
            ("screenshots = 'viewport'", RenderMode::Always),
            ("wait-for = 'main'", RenderMode::Always),
            ("render-wait = 2", RenderMode::Always),
        ] {
            let options: Options = toml::from_str(settings).unwrap();
            assert_eq!(options.render_mode(), expected, "{settings}");
        }
    }
}
