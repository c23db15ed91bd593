//! Tests compatibility between versions of the WIT, which the real binary cannot show since it has
//! only one. The other tests are in `tests/plugins`.

use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::{HasSelf, Linker, Resource};

use crate::bindings::crawlhost::plugin::{host, types};
use crate::imports::Imports;
use crate::limits::Limits;
use crate::output::{Output, Wants};
use crate::page::Page;
use crate::plugin::Plugin;
use crate::runtime::Runtime;
use crate::sandbox::Sandbox;
use crate::{shipped, wasi};

fn imports(sandbox: &mut Sandbox) -> &mut Imports {
    &mut sandbox.imports
}

/// Returns a runtime that has the real imports and one more method, under this version only.
fn host_of_version(version: &str) -> wasmtime::Result<Runtime> {
    let limits = Limits {
        time: Duration::from_secs(60),
        memory: 64 << 20,
    };
    let runtime = Runtime::new(limits, false).unwrap();
    let mut linker = Linker::new(runtime.linker.engine());
    let mut interface = linker.instance(&format!("crawlhost:plugin/types@{version}"))?;
    types::add_to_linker_instance::<_, HasSelf<_>>(&mut interface, imports)?;
    interface.func_wrap("[method]page.language", |_, _: (Resource<types::Page>,)| {
        Ok(("en",))
    })?;
    let mut interface = linker.instance(&format!("crawlhost:plugin/host@{version}"))?;
    host::add_to_linker_instance::<_, HasSelf<_>>(&mut interface, imports)?;
    wasi::add_to_linker(&mut linker)?;
    Ok(Runtime { linker, ..runtime })
}

#[test]
fn a_plugin_runs_on_a_host_whose_wit_has_gained_a_method() {
    let bytes = shipped::find_by_name("css").unwrap().bytes;
    let plugin = Plugin::compile(&host_of_version("1.2.0").unwrap(), bytes, None).unwrap();
    assert!(
        plugin
            .imports()
            .contains(&"crawlhost:plugin/types@1.1.0".into())
    );
    // The bindings of such a host would look the exports up under its own version.
    assert!(
        plugin
            .code
            .component()
            .get_export_index(None, "crawlhost:plugin/handler@1.2.0")
            .is_some()
    );

    let page = Arc::new(Page {
        body: "a { background: url(dot.png) }".into(),
        ..Page::default()
    });
    let mut output = Output::new(Wants::ALL);
    plugin.start().unwrap().handle(&page, &mut output).unwrap();
    assert_eq!(output.links[0].1.href, "dot.png");

    assert!(Plugin::compile(&host_of_version("2.0.0").unwrap(), bytes, None).is_err());
}
