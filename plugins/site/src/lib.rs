//! The default classifier. It goes by how a page relates to the rest of its site, and names no
//! site software.
//!
//! Taking a document for something else loses it, so each rule needs evidence, and a page that none
//! applies to is a document.

mod conventions;
mod makeup;
mod stubs;
mod subject;
#[cfg(test)]
mod tests;
mod url;
mod views;
mod walls;

use crawlhost_sdk::{
    Class, Classifier, Document, Evidence, Manifest, Page, Plugin, Result, Settings,
};

use crate::conventions::Conventions;
use crate::subject::Subject;

struct Site {
    conventions: Conventions,
}

impl Plugin for Site {
    fn manifest() -> Manifest {
        Manifest::new(
            "site",
            env!("CARGO_PKG_VERSION"),
            env!("CARGO_PKG_DESCRIPTION"),
        )
        .setting_with_default(
            "conventions",
            "Whether usual words, such as 'login' and 'not found', count as evidence: true or false",
            true,
        )
    }

    fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            conventions: Conventions::new(settings.require("conventions")?),
        })
    }
}

impl Classifier for Site {
    fn classify(
        &mut self,
        page: &Page,
        document: &Document,
        evidence: &Evidence,
    ) -> Result<Option<Class>> {
        let subject = Subject::new(page, document, evidence);
        if let Some(wall) = walls::find(&subject, &self.conventions) {
            return Ok(Some(wall));
        }
        if !(200..300).contains(&page.status()) {
            return Ok(None);
        }
        let is_view = views::is_view(&subject, &self.conventions);
        Ok(Some(if is_view {
            Class::View
        } else {
            Class::Document
        }))
    }
}

crawlhost_sdk::plugin!(Site: Classifier);
