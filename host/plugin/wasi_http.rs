//! Lets a component that imports `wasi:http` load, without giving it a network.
//!
//! jco's JavaScript engine imports it whether or not the plugin calls `fetch`.

use std::borrow::Cow;

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Linker, ResourceType};

const PACKAGE: &str = "wasi:http/";

/// Returns a linker in which each `wasi:http` function that the component imports traps.
pub fn refuse_calls<'a, T>(
    linker: &'a Linker<T>,
    component: &Component,
) -> wasmtime::Result<Cow<'a, Linker<T>>> {
    let engine = component.engine();
    let mut linker = Cow::Borrowed(linker);
    // An interface also lists the resources that it uses from earlier ones. Those have a type already.
    let mut resources = Vec::new();
    for (name, import) in component.component_type().imports(engine) {
        let ComponentItem::ComponentInstance(interface) = import.ty else {
            continue;
        };
        let mut stubs = if name.starts_with(PACKAGE) {
            Some(linker.to_mut().instance(name)?)
        } else {
            None
        };
        for (item_name, item) in interface.exports(engine) {
            match (item.ty, &mut stubs) {
                (ComponentItem::Resource(resource), stubs) if !resources.contains(&resource) => {
                    resources.push(resource);
                    if let Some(stubs) = stubs {
                        stubs.resource(item_name, ResourceType::host::<()>(), |_, _| Ok(()))?;
                    }
                }
                (ComponentItem::ComponentFunc(_), Some(stubs)) => {
                    stubs.func_new(item_name, |_, _, _, _| {
                        wasmtime::bail!(
                            "it called wasi:http, but a plugin has no network; add a link for the crawler to fetch"
                        )
                    })?;
                }
                _ => {}
            }
        }
    }
    Ok(linker)
}

#[cfg(test)]
mod tests {
    use wasmtime::{Engine, Store};

    use super::*;
    use crate::error::root_cause;

    /// `wasi:http/types` uses a resource of another interface, and has one of its own.
    const COMPONENT: &str = r#"
        (component
          (import "wasi:io/poll@0.2.10" (instance $poll (export "pollable" (type (sub resource)))))
          (alias export $poll "pollable" (type $pollable))
          (import "wasi:http/types@0.2.10" (instance $http
            (export "pollable" (type (eq $pollable)))
            (export "fields" (type $fields (sub resource)))
            (export "[constructor]fields" (func (result (own $fields))))))
          (core func $new (canon lower (func $http "[constructor]fields")))
          (core module $module
            (import "http" "new" (func $new (result i32)))
            (func (export "fetch") (drop (call $new))))
          (core instance $instance
            (instantiate $module (with "http" (instance (export "new" (func $new))))))
          (func (export "fetch") (canon lift (core func $instance "fetch"))))
    "#;

    #[test]
    fn the_import_loads_and_a_call_traps() -> wasmtime::Result<()> {
        let engine = Engine::default();
        let component = Component::from_binary(&engine, &wat::parse_str(COMPONENT)?)?;
        let mut linker = Linker::new(&engine);
        let mut poll = linker.instance("wasi:io/poll@0.2.10")?;
        poll.resource("pollable", ResourceType::host::<u8>(), |_, _| Ok(()))?;
        assert!(linker.instantiate_pre(&component).is_err());

        let mut store = Store::new(&engine, ());
        let instance = refuse_calls(&linker, &component)?.instantiate(&mut store, &component)?;
        let fetch = instance.get_typed_func::<(), ()>(&mut store, "fetch")?;
        let error = fetch.call(&mut store, ()).unwrap_err();
        assert!(root_cause(&error).contains("a plugin has no network"));
        Ok(())
    }
}
