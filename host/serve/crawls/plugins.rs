//! The server's plugins, which are compiled once, and the sets that each call gets of them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use crawlhost_engine::config::ResolvedConfig;
use crawlhost_model::link::{Link, LinkKind};
use crawlhost_model::verdict::Verdict;
use crawlhost_plugin::{Invoker, LinkBatch, Plugin, PluginSet, Registry, Role, Runtime, Swap};
use crawlhost_util::sync::lock;

use super::plan::Plan;
use crate::api::PageOptions;
use crate::error::{ApiError, ApiResult};

/// The shipped plugins that have nothing to say about a page without its site.
const FOR_SITES: [&str; 3] = ["priority", "site", "spam"];

pub struct Plugins {
    registry: Registry,
    /// The handlers for documents that have been needed so far, or `None` for one that is disabled.
    on_request: Mutex<BTreeMap<String, Option<Arc<Plugin>>>>,
}

impl Plugins {
    pub fn load(settings: &ResolvedConfig, dir: &Path) -> Result<Self> {
        let mut selection = settings.plugin_selection()?;
        // Any caller may send credentials.
        selection.is_signed_in = true;
        let registry =
            Registry::load(Runtime::new(settings.plugin_limits, false)?, selection, dir)?;
        registry.store_copies()?;
        Ok(Self {
            registry,
            on_request: Mutex::default(),
        })
    }

    /// Swaps in the files that have changed, for the calls that start from now on.
    pub fn poll(&self) -> Result<()> {
        let changes = self.registry.poll();
        for change in &changes {
            match change.action {
                Swap::Refused | Swap::RolledBack => tracing::warn!("{}", change.message),
                _ => tracing::info!("{}", change.message),
            }
        }
        if !changes.is_empty() {
            self.registry.store_copies()?;
        }
        self.registry.persist_kv_stores()
    }

    /// Returns the plugins to fetch with. A crawl that is to learn its site gets all of them.
    pub fn for_crawl(
        &self,
        plan: &Plan,
        settings: &ResolvedConfig,
        learns_site: bool,
    ) -> Result<Registry> {
        let credentials = &settings.core.credentials;
        let is_signed_in = credentials.for_seeds || !credentials.hosts.is_empty();
        let is_needed = |plugin: &&Arc<Plugin>| match plugin.name() {
            "signout" => is_signed_in,
            "priority" if plugin.shipped && plan.keeps_order => false,
            name => learns_site || !(plugin.shipped && FOR_SITES.contains(&name)),
        };
        let all = self.registry.plugin_set();
        let mut plugins = PluginSet::fork(all.plugins().filter(is_needed), &plan.filter)?;
        if plan.follows_pdf {
            plugins = plugins.with_deferred_type("application/pdf", "pdf");
        }
        Ok(self.registry.fixed(Arc::new(plugins)))
    }

    /// Returns the plugins to make documents with. `handlers` are those on request that they need.
    pub fn for_reading(&self, page: &PageOptions, handlers: &[&str]) -> Result<Arc<PluginSet>> {
        let loaded = self.registry.plugin_set();
        let mut plugins: Vec<_> = loaded.plugins().cloned().collect();
        for &name in handlers {
            let is_loaded = plugins.iter().any(|plugin| plugin.name() == name);
            let is_wanted = name != "pdf" || !page.leaves_pdf_unread;
            if is_wanted && !is_loaded {
                plugins.extend(self.compile_once(name)?);
            }
        }
        // The operator's own `html` need not have the settings of the shipped one.
        let is_html_shipped = plugins
            .iter()
            .any(|plugin| plugin.shipped && plugin.name() == "html");
        let mut settings = html_settings(page);
        if is_html_shipped {
            settings.push(("html.meta".into(), "true".into()));
        }
        Ok(Arc::new(PluginSet::fork(plugins.iter(), &settings)?))
    }

    fn compile_once(&self, name: &str) -> Result<Option<Arc<Plugin>>> {
        let mut compiled = lock(&self.on_request);
        if !compiled.contains_key(name) {
            compiled.insert(name.into(), self.registry.compile_shipped(name)?);
        }
        Ok(compiled[name].clone())
    }

    /// Fails if a plugin refuses the caller's selectors or patterns, so that they cost no request.
    pub fn check(&self, page: &PageOptions, plan: &Plan) -> ApiResult<()> {
        let has_selectors = !page.select.is_empty() || !page.drop.is_empty();
        if has_selectors {
            self.try_settings("html", &html_settings(page), "includeTags or excludeTags")?;
        }
        if !plan.filter.is_empty() {
            self.try_settings("filter", &plan.filter, "includePaths or excludePaths")?;
        }
        Ok(())
    }

    fn try_settings(
        &self,
        name: &str,
        settings: &[(String, String)],
        options: &str,
    ) -> ApiResult<()> {
        let refuse = |cause: String| ApiError::bad_request(format!("{options}: {cause}"));
        let all = self.registry.plugin_set();
        let named = all.plugins().filter(|plugin| plugin.name() == name);
        let fork =
            PluginSet::fork(named, settings).map_err(|error| refuse(format!("{error:#}")))?;
        for plugin in fork.plugins() {
            plugin.start().map_err(|error| refuse(error.to_string()))?;
        }
        Ok(())
    }

    /// Returns for each URL why the operator's filters refuse it, if they do. A crawl does not ask
    /// them about its seeds, since those are usually the operator's own.
    pub fn refusals(&self, urls: &[String]) -> Result<Vec<Option<String>>> {
        let all = self.registry.plugin_set();
        let filters = all
            .plugins()
            .filter(|plugin| plugin.has_role(Role::Filter) && plugin.name() != "signout");
        let mut invoker = Invoker::default();
        invoker.set_plugins(Arc::new(PluginSet::fork(filters, &[])?));
        // Whatever type a caller names is wanted, so no URL is refused as media.
        let links: Vec<_> = urls
            .iter()
            .map(|url| Link::new(url.clone(), LinkKind::Page))
            .collect();
        let mut extensions: Vec<_> = links
            .iter()
            .filter_map(|link| link.parts().extension())
            .map(str::to_lowercase)
            .collect();
        extensions.sort();
        extensions.dedup();
        let verdicts = invoker.judge(LinkBatch::new(Arc::new(links), None, extensions.into()));
        let reason = |verdict| match verdict {
            Verdict::Accepted(_) => None,
            Verdict::Refused(reason) => Some(format!("refused by the server's {reason}")),
            Verdict::Unjudged(name) => Some(format!("not judged by the server's filter {name}")),
        };
        Ok(verdicts.into_iter().map(reason).collect())
    }
}

fn html_settings(page: &PageOptions) -> Vec<(String, String)> {
    let mut settings = Vec::new();
    for (key, selectors) in [("html.select", &page.select), ("html.drop", &page.drop)] {
        settings.extend(selectors.iter().map(|css| (key.into(), css.clone())));
    }
    for (key, is_on) in [
        ("html.whole", page.is_whole),
        ("html.markup", page.formats.html),
        ("html.images", page.formats.images),
    ] {
        if is_on {
            settings.push((key.into(), "true".into()));
        }
    }
    settings
}
