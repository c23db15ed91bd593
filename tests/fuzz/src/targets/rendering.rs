//! What the host reads for the browser: a page's POST, and the tags that tell an app's shell.

use crawlhost_model::link::PluginRequest;

use crate::private::graphql::{self, Document};
use crate::private::skeleton::Skeleton;
use crate::private::{fields, post_query};

/// The first line is the body's type.
pub fn post(data: &[u8]) {
    let (content_type, body) = super::first_line(data);
    let content_type = String::from_utf8_lossy(content_type);
    assert!(!fields::of_body(&content_type, body).is_empty());

    let text = String::from_utf8_lossy(body);
    graphql::classify(&text);
    let mutation = format!("mutation {{ a }} {text}");
    assert_eq!(graphql::classify(&mutation), Some(Document::Writes));

    let request = PluginRequest {
        method: "POST".into(),
        headers: vec![("content-type".into(), content_type.into())],
        body: body.into(),
        data: String::new(),
    };
    post_query::for_replayweb(&request);
    assert!(post_query::of(&request).chars().count() <= 4096);
}

pub fn shell(data: &[u8]) {
    if let Some(skeleton) = Skeleton::read(data, |_| false) {
        assert!(skeleton.parts().map(|part| part.text()).sum::<usize>() <= data.len());
    }
}
