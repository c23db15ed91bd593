use std::fmt::Write;

/// A value for [`Output::set_field`](crate::Output::set_field): a number, a `bool`, a string,
/// or an option or list of them.
pub trait Field {
    /// Appends the value as JSON.
    fn write_json(&self, json: &mut String);
}

macro_rules! displayed_fields {
    ($($type:ty),+ => $is_json:expr) => {$(
        impl Field for $type {
            fn write_json(&self, json: &mut String) {
                let is_json: fn(Self) -> bool = $is_json;
                let _ = if is_json(*self) { write!(json, "{self}") } else { write!(json, "null") };
            }
        }
    )+};
}

displayed_fields!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => |_| true);
displayed_fields!(f32, f64 => Self::is_finite);

impl Field for str {
    fn write_json(&self, json: &mut String) {
        json.push('"');
        for character in self.chars() {
            let _ = match character {
                '"' | '\\' => write!(json, "\\{character}"),
                ..' ' => write!(json, "\\u{:04x}", u32::from(character)),
                _ => json.write_char(character),
            };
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
            json.push_str(if index == 0 { "" } else { "," });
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
