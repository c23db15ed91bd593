//! Estimates what parsing a file would cost, before the parser is given it.
//!
//! The parser builds a tree of the whole file, with a node or two for each line and each mark.
//! Megabytes of marks would use up an instance's memory, so such a file is read as plain text.

const MAX_COST: usize = 500_000;
/// How many bytes of list markers and indentation cost as much as one node, on each later line.
const NESTING_BYTES_PER_NODE: usize = 32;

pub fn is_affordable(source: &str) -> bool {
    let mut cost = 0;
    let mut columns = 0;
    let mut nesting = 0;
    for line in source.as_bytes().split(|&byte| byte == b'\n') {
        let count = |is_counted: fn(&u8) -> bool| line.iter().filter(|&b| is_counted(b)).count();
        if line.iter().all(|byte| matches!(byte, b' ' | b'\t')) {
            columns = 0;
        } else {
            // The parser walks every open list item for each line, even a blank one.
            let prefix = line.iter().take_while(|&byte| may_nest(byte));
            let depth: usize = prefix.map(|&byte| nesting_width(byte)).sum();
            nesting = nesting.max(depth);
            // Every row of a table gets as many cells as the line under its header has.
            if line.iter().all(|byte| b"|-:> \t\x0b\x0c".contains(byte)) {
                columns = columns.max(count(|&byte| byte == b'|'));
            }
            cost += count(is_mark) + depth / 2;
        }
        cost += 1 + columns + nesting / NESTING_BYTES_PER_NODE;
        if cost > MAX_COST {
            return false;
        }
    }
    true
}

fn is_mark(byte: &u8) -> bool {
    matches!(
        byte,
        b'*' | b'_' | b'~' | b'`' | b'[' | b']' | b'<' | b'>' | b'&' | b'\\' | b'|'
    )
}

fn may_nest(byte: &u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'>' | b'-' | b'+' | b'*' | b'.' | b')' | b'0'..=b'9'
    )
}

/// Each level of a list needs white space, which a rule or a long number does not have.
fn nesting_width(byte: u8) -> usize {
    match byte {
        b' ' => 1,
        b'\t' => 4,
        _ => 0,
    }
}
