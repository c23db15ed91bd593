//! Writes the values of fields as JSON, so that a plugin needs no JSON library.

use std::fmt::{self, Write};

/// A value for [`Output::set_field`](crate::Output::set_field): a number, a `bool`, a string,
/// or an option or list of them.
pub trait Field {
    /// Appends the value as JSON.
    fn write_json(&self, json: &mut String);
}

/// Implements [`Field`] for types whose `Display` form is always valid JSON.
macro_rules! impl_field_by_display {
    ($($type:ty),+) => {$(
        impl Field for $type {
            fn write_json(&self, json: &mut String) {
                append(json, format_args!("{self}"));
            }
        }
    )+};
}

/// Implements [`Field`] for floats. JSON has no NaN or infinity, so those are written as `null`.
macro_rules! impl_field_for_floats {
    ($($type:ty),+) => {$(
        impl Field for $type {
            fn write_json(&self, json: &mut String) {
                if self.is_finite() {
                    append(json, format_args!("{self}"));
                } else {
                    json.push_str("null");
                }
            }
        }
    )+};
}

impl_field_by_display!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
impl_field_for_floats!(f32, f64);

fn append(json: &mut String, text: fmt::Arguments) {
    // Writing to a `String` cannot fail.
    let _ = json.write_fmt(text);
}

impl Field for str {
    fn write_json(&self, json: &mut String) {
        json.push('"');
        for character in self.chars() {
            match character {
                '"' | '\\' => append(json, format_args!("\\{character}")),
                ..' ' => append(json, format_args!("\\u{:04x}", u32::from(character))),
                _ => json.push(character),
            }
        }
        json.push('"');
    }
}

impl Field for String {
    fn write_json(&self, json: &mut String) {
        self.as_str().write_json(json);
    }
}

impl<T: Field + ?Sized> Field for &T {
    fn write_json(&self, json: &mut String) {
        (**self).write_json(json);
    }
}

impl<T: Field> Field for Option<T> {
    fn write_json(&self, json: &mut String) {
        match self {
            Some(value) => value.write_json(json),
            None => json.push_str("null"),
        }
    }
}

impl<T: Field> Field for [T] {
    fn write_json(&self, json: &mut String) {
        json.push('[');
        for (index, value) in self.iter().enumerate() {
            if index > 0 {
                json.push(',');
            }
            value.write_json(json);
        }
        json.push(']');
    }
}

impl<T: Field, const N: usize> Field for [T; N] {
    fn write_json(&self, json: &mut String) {
        self.as_slice().write_json(json);
    }
}

impl<T: Field> Field for Vec<T> {
    fn write_json(&self, json: &mut String) {
        self.as_slice().write_json(json);
    }
}
