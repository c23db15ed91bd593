//! Builds canonical Huffman codes of bounded length.

/// The number of nodes that the tree of deflate's largest alphabet needs.
const MAX_NODES: usize = 2 * 286;
/// A leaf is a `u32` with its symbol in this many low bits and its count above them, so that leaves
/// sort by count.
const SYMBOL_BITS: u32 = 9;

/// The code of one symbol. An unused symbol has length 0.
#[derive(Clone, Copy, Default)]
pub struct Code {
    /// The bits in reverse order, since deflate packs a code starting with its first bit.
    pub bits: u16,
    pub length: u8,
}

/// Builds a complete code for the symbols whose count is not 0. Counts must be below 2^23.
///
/// The code always has at least two symbols, since some decoders refuse fewer.
pub fn build_codes<const N: usize>(counts: &[u32; N], max_length: usize) -> [Code; N] {
    let mut leaves = Vec::with_capacity(N);
    for (symbol, &count) in counts.iter().enumerate() {
        if count > 0 {
            leaves.push((count << SYMBOL_BITS) | symbol as u32);
        }
    }
    for symbol in [0, 1] {
        if leaves.len() < 2 && counts[symbol] == 0 {
            leaves.push(symbol as u32);
        }
    }
    leaves.sort_unstable();

    let mut per_length = count_lengths(&leaves, max_length);
    fit_to_limit(&mut per_length, max_length);

    let mut codes = [Code::default(); N];
    let mut rarest_first = leaves.iter();
    for length in (1..=max_length).rev() {
        for leaf in rarest_first.by_ref().take(per_length[length].into()) {
            let symbol = leaf % (1 << SYMBOL_BITS);
            codes[symbol as usize].length = length as u8;
        }
    }

    // Codes of one length are consecutive numbers, in the order of their symbols.
    let mut next_code = [0u16; 16];
    for length in 2..=max_length {
        next_code[length] = (next_code[length - 1] + per_length[length - 1]) << 1;
    }
    for code in codes.iter_mut().filter(|code| code.length > 0) {
        let next = &mut next_code[usize::from(code.length)];
        code.bits = next.reverse_bits() >> (16 - code.length);
        *next += 1;
    }
    codes
}

/// Builds the Huffman tree of sorted leaves, and returns how many leaves it has at each depth.
/// Leaves deeper than `max_length` are counted at that depth.
fn count_lengths(leaves: &[u32], max_length: usize) -> [u16; 16] {
    // The nodes are the leaves, then a sentinel that is never the lighter, then the inner nodes.
    // Inner nodes are made in order of weight, so the lightest node is always the next unused leaf
    // or the next unused inner node.
    let inner_nodes = leaves.len() + 1..2 * leaves.len();
    let mut weights = [u32::MAX; MAX_NODES];
    for (weight, leaf) in weights.iter_mut().zip(leaves) {
        *weight = leaf >> SYMBOL_BITS;
    }
    let mut parents = [0; MAX_NODES];
    let mut next_leaf = 0;
    let mut next_inner = inner_nodes.start;
    for node in inner_nodes.clone() {
        let mut weight = 0;
        for _ in 0..2 {
            let takes_leaf = weights[next_leaf] <= weights[next_inner];
            let child = if takes_leaf { next_leaf } else { next_inner };
            next_leaf += usize::from(takes_leaf);
            next_inner += usize::from(!takes_leaf);
            weight += weights[child];
            parents[child] = node;
        }
        weights[node] = weight;
    }

    let root = inner_nodes.end - 1;
    let mut depths = [0; MAX_NODES];
    for node in (inner_nodes.start..root).rev() {
        depths[node] = depths[parents[node]] + 1;
    }
    let mut per_length = [0u16; 16];
    for &parent in &parents[..leaves.len()] {
        per_length[max_length.min(depths[parent] + 1)] += 1;
    }
    per_length
}

/// Makes the lengths valid again after some were cut to the limit, which oversubscribes the code.
/// Each round makes one of the longest codes the sibling of a shorter one.
fn fit_to_limit(per_length: &mut [u16; 16], max_length: usize) {
    let available = 1 << max_length;
    let used: usize = (1..=max_length)
        .map(|length| usize::from(per_length[length]) << (max_length - length))
        .sum();
    for _ in available..used {
        let shorter = (1..max_length)
            .rfind(|length| per_length[*length] > 0)
            .expect("the limit leaves room for all");
        per_length[shorter] -= 1;
        per_length[shorter + 1] += 2;
        per_length[max_length] -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_that_want_long_codes_get_a_complete_code_within_the_limit() {
        let counts: [u32; 22] = std::array::from_fn(|symbol| 1 << symbol);
        for limit in [5, 7, 15] {
            let codes = build_codes(&counts, limit);
            let used: usize = codes
                .iter()
                .map(|code| 1 << (limit - usize::from(code.length)))
                .sum();
            assert_eq!(used, 1 << limit);
            assert!(codes.is_sorted_by_key(|code| std::cmp::Reverse(code.length)));
        }
    }
}
