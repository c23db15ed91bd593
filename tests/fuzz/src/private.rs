//! Parsers that are private to crates which would bring wasmtime or a runtime with them, and so are
//! built here from their files.

#![allow(dead_code, reason = "the targets use only a part of each")]

#[path = "../../../host/engine/secrets/cookie_file.rs"]
pub mod cookie_file;
#[path = "../../../host/render/read_rule/fields.rs"]
pub mod fields;
#[path = "../../../host/render/read_rule/graphql.rs"]
pub mod graphql;
#[path = "../../../host/engine/import/head.rs"]
pub mod head;
#[path = "../../../host/engine/secrets/netrc.rs"]
pub mod netrc;
#[path = "../../../host/engine/export/post_query.rs"]
pub mod post_query;
#[path = "../../../host/engine/import/record.rs"]
pub mod record;
#[path = "../../../host/engine/import/records.rs"]
pub mod records;
#[path = "../../../host/engine/import/section.rs"]
pub mod section;
#[path = "../../../host/engine/process/shell/skeleton.rs"]
pub mod skeleton;
#[path = "../../../host/engine/process/shell/tags.rs"]
pub mod tags;
#[path = "../../../host/engine/import/unpack.rs"]
pub mod unpack;
