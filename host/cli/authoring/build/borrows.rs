//! Works around componentize-qjs's handling of borrowed resources.
//!
//! Up to 0.5 at least, it releases an export's borrowed arguments in post-return. The component
//! model wants them released before the export returns, so every call traps, and a script may not
//! release them itself. But it may release what it owns, and core Wasm passes and drops both kinds of
//! handle alike. So the script is compiled as if it owned its arguments, `glue.js` releases them, and
//! the finished component gets its true types back.

use anyhow::Result;
use wasmparser::{ComponentDefinedType, ComponentType, Parser, Payload};

/// How the binary format starts a `borrow` type. An `own` type differs only in this byte.
const BORROW_OPCODE: u8 = 0x68;

/// Returns the WIT with `own` for each `borrow` in the interfaces that the plugin exports.
pub fn to_owned_arguments(wit: &str, exports: &[&str]) -> String {
    const KEYWORD: &str = "\ninterface ";
    let rewrite = |interface: &str| {
        let name = interface.split([' ', '{']).next().unwrap_or_default();
        if exports.contains(&name) {
            interface.replace("borrow<", "own<")
        } else {
            interface.to_owned()
        }
    };
    let interfaces: Vec<_> = wit.split(KEYWORD).map(rewrite).collect();
    interfaces.join(KEYWORD)
}

/// Makes the arguments of a component's exports borrowed again.
///
/// The handles of imports are declared inside instance types, which this does not enter. No export
/// of the plugin interface has an owned handle, so each other `own` stands for a `borrow`.
pub fn restore(component: &[u8]) -> Result<Vec<u8>> {
    let mut restored = component.to_vec();
    for payload in Parser::new(0).parse_all(component) {
        let Payload::ComponentTypeSection(types) = payload? else {
            continue;
        };
        for entry in types.into_iter_with_offsets() {
            if let (offset, ComponentType::Defined(ComponentDefinedType::Own(_))) = entry? {
                restored[offset] = BORROW_OPCODE;
            }
        }
    }
    Ok(restored)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_exported_interfaces_own_their_arguments() {
        let wit = |kind| {
            format!(
                "\ninterface host {{ f: func(a: borrow<page>); }}\ninterface handler {{ g: func(a: {kind}<page>); }}"
            )
        };
        assert_eq!(to_owned_arguments(&wit("borrow"), &["handler"]), wit("own"));
    }

    #[test]
    fn imports_keep_their_owned_handles() {
        let component = |kind| {
            let text = format!(
                r#"(component
                  (import "types" (instance $types
                    (export "page" (type $page (sub resource)))
                    (export "open" (func (result (own $page))))))
                  (alias export $types "page" (type $page))
                  (type ({kind} $page))
                  (component (import "page" (type $page (sub resource))) (type ({kind} $page))))"#
            );
            wat::parse_str(text).unwrap()
        };
        assert_eq!(restore(&component("own")).unwrap(), component("borrow"));
    }
}
