//! Splits a `multipart/form-data` body into its fields.

/// Returns the name and the value of each part that has a name. A value still ends in the line break
/// that comes before the next boundary.
pub fn fields<'a>(body: &'a str, boundary: &str) -> Vec<(&'a str, &'a str)> {
    let field = |part: &'a str| {
        let (head, value) = part.split_once("\r\n\r\n")?;
        let name = head.split_once(" name=\"")?.1.split('"').next()?;
        Some((name, value))
    };
    body.split(&format!("--{boundary}"))
        .filter_map(field)
        .collect()
}
