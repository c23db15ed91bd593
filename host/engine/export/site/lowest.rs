//! Keeps the few lowest of many values, in a list of a fixed size.

/// Inserts a value into a list of the lowest values so far, lowest first.
pub fn keep_lowest<T: Ord + Copy>(lowest: &mut [Option<T>], value: T) {
    let is_higher = |slot: &Option<T>| slot.is_none_or(|other| other > value);
    if let Some(index) = lowest.iter().position(is_higher) {
        lowest[index..].rotate_right(1);
        lowest[index] = Some(value);
    }
}
