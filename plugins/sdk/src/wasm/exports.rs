//! Adapts the role traits to the WIT's exports.

use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;

use super::Analyser::exports::crawlhost::plugin::analyser;
use super::Classifier::exports::crawlhost::plugin::classifier;
use super::Filter::exports::crawlhost::plugin::url_filter;
use super::Handler::exports::crawlhost::plugin::handler;
use super::Lifecycle::exports::crawlhost::plugin::lifecycle;
use super::Prioritizer::exports::crawlhost::plugin::prioritizer;
use super::Recrawler::exports::crawlhost::plugin::recrawler;
use super::sys;
use crate::candidate::judge_each;
use crate::{
    Analyser, Class, Classifier, Document, Error, Evidence, Filter, Handler, Kind, Output, Page,
    Plugin, Prioritizer, Recrawler, Result, Settings, Verdict, log,
};

/// Implements the WIT's exports for the plugin type `P`.
pub struct Exported<P>(PhantomData<P>);

thread_local! {
    /// The plugin that `init` made. A static cannot be generic, so its type is erased.
    static INSTANCE: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

/// Runs `call` on the plugin, and turns its error into the WIT's.
fn with_instance<P: Plugin, T>(call: impl FnOnce(&mut P) -> Result<T>) -> Result<T, String> {
    INSTANCE.with_borrow_mut(|instance| {
        let plugin = instance
            .as_mut()
            .and_then(|plugin| plugin.downcast_mut())
            .ok_or("called before init")?;
        call(plugin).map_err(message)
    })
}

fn message(error: Error) -> String {
    error.message().into()
}

/// Sends panic messages to the log. A panic ends in a trap, which by itself tells the author
/// nothing.
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        log::error(panic.to_string().replacen(":\n", ": ", 1))
    }));
}

impl<P: Plugin> lifecycle::Guest for Exported<P> {
    fn describe(host: &sys::Manifest) {
        log_panics();
        let manifest = P::manifest();
        host.identify(&manifest.name, &manifest.version, &manifest.about);
        for setting in &manifest.settings {
            host.add_setting(&setting.name, &setting.help, setting.default.as_deref());
        }
        for handled in &manifest.types {
            let extensions: Vec<_> = handled.extensions.iter().map(String::as_str).collect();
            host.add_type(&handled.mime, &extensions);
        }
        for pattern in &manifest.url_patterns {
            host.add_url_pattern(pattern);
        }
        if manifest.only_on_request {
            host.only_on_request();
        }
    }

    fn init(settings: Vec<(String, String)>) -> Result<(), String> {
        log_panics();
        let plugin = P::new(&Settings(settings)).map_err(message)?;
        INSTANCE.set(Some(Box::new(plugin)));
        Ok(())
    }
}

impl<P: Handler> handler::Guest for Exported<P> {
    fn sniff(head: Vec<u8>, found_as: String) -> Option<String> {
        let found_as = Kind::from_name(&found_as);
        with_instance(|plugin: &mut P| Ok(plugin.sniff(&head, found_as).map(String::from)))
            .unwrap_or(None)
    }

    fn handle(page: &sys::Page, out: &sys::Output) -> Result<(), String> {
        with_instance(|plugin: &mut P| Output::with(out, |out| plugin.handle(&Page(page), out)))
    }
}

impl<P: Analyser> analyser::Guest for Exported<P> {
    fn analyse(
        page: &sys::Page,
        document: &sys::Document,
        out: &sys::Output,
    ) -> Result<(), String> {
        with_instance(|plugin: &mut P| {
            Output::with(out, |out| {
                plugin.analyse(&Page(page), &Document(document), out)
            })
        })
    }
}

impl<P: Classifier> classifier::Guest for Exported<P> {
    fn classify(
        page: &sys::Page,
        document: &sys::Document,
        evidence: &sys::Evidence,
    ) -> Result<Option<String>, String> {
        with_instance(|plugin: &mut P| {
            let class = plugin.classify(&Page(page), &Document(document), &Evidence(evidence))?;
            Ok(class.map(Class::name).map(String::from))
        })
    }
}

impl<P: Filter> url_filter::Guest for Exported<P> {
    fn filter(urls: &sys::Batch) -> Result<Vec<Option<String>>, String> {
        let reason = |verdict| match verdict {
            Verdict::Accept => None,
            Verdict::Refuse(reason) => Some(reason),
        };
        with_instance(|plugin: &mut P| judge_each(urls, |url| plugin.filter(url).map(reason)))
    }
}

impl<P: Prioritizer> prioritizer::Guest for Exported<P> {
    fn prioritize(urls: &sys::Batch) -> Result<Vec<Option<f32>>, String> {
        with_instance(|plugin: &mut P| judge_each(urls, |url| plugin.prioritize(url)))
    }
}

impl<P: Recrawler> recrawler::Guest for Exported<P> {
    fn next_visits(urls: &sys::Batch) -> Result<Vec<Option<f64>>, String> {
        with_instance(|plugin: &mut P| {
            judge_each(urls, |url| {
                Ok(plugin.next_visit(url)?.map(|wait| wait.as_secs_f64()))
            })
        })
    }
}
