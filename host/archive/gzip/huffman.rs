//! Canonical Huffman codes of bounded length.

/// In the tree of deflate's largest alphabet.
const NODES: usize = 2 * 286;

#[derive(Clone, Copy, Default)]
pub struct Code {
    /// Reversed, as deflate packs a code from its first bit.
    pub bits: u16,
    pub length: u8,
}

/// A complete code for the symbols that have a count, which is below 2^23. It has at least two symbols, since
/// some readers refuse less.
pub fn codes<const N: usize>(counts: &[u32; N], max_length: usize) -> [Code; N] {
    let used = (0..N).filter(|symbol| counts[*symbol] > 0);
    let mut leaves = Vec::with_capacity(N);
    leaves.extend(used.map(|symbol| counts[symbol] << 9 | symbol as u32));
    let spare = (0..2).filter(|symbol| counts[*symbol as usize] == 0);
    leaves.extend(spare.take(2usize.saturating_sub(leaves.len())));
    leaves.sort_unstable();

    let per_length = lengths(&leaves, max_length);
    let mut codes = [Code::default(); N];
    let mut rarest_first = leaves.iter();
    for length in (1..=max_length).rev() {
        for leaf in rarest_first.by_ref().take(per_length[length].into()) {
            codes[*leaf as usize & 511].length = length as u8;
        }
    }
    let mut next = [0u16; 16];
    for length in 2..=max_length {
        next[length] = (next[length - 1] + per_length[length - 1]) << 1;
    }
    for code in codes.iter_mut().filter(|code| code.length > 0) {
        let next = &mut next[usize::from(code.length)];
        code.bits = next.reverse_bits() >> (16 - code.length);
        *next += 1;
    }
    codes
}

/// How many codes there are of each length.
fn lengths(leaves: &[u32], max_length: usize) -> [u16; 16] {
    // Inner nodes are made in order of weight, so the two lightest nodes are at the fronts of two queues.
    // The leaves' queue ends in a node that is never the lighter.
    let count = leaves.len();
    let mut weights = [u32::MAX; NODES];
    weights
        .iter_mut()
        .zip(leaves)
        .for_each(|(weight, leaf)| *weight = leaf >> 9);
    let (mut parents, mut leaf, mut inner) = ([0; NODES], 0, count + 1);
    for node in count + 1..2 * count {
        let mut weight = 0;
        for _ in 0..2 {
            let takes_leaf = weights[leaf] <= weights[inner];
            let child = if takes_leaf { leaf } else { inner };
            (leaf, inner) = (
                leaf + usize::from(takes_leaf),
                inner + usize::from(!takes_leaf),
            );
            (weight, parents[child]) = (weight + weights[child], node);
        }
        weights[node] = weight;
    }
    let mut depths = [0; NODES];
    (count + 1..2 * count - 1)
        .rev()
        .for_each(|node| depths[node] = depths[parents[node]] + 1);
    let mut per_length = [0u16; 16];
    parents[..count]
        .iter()
        .for_each(|parent| per_length[max_length.min(depths[*parent] + 1)] += 1);

    // Codes that were cut to the limit oversubscribe it. Each round pairs one with a shorter code.
    let space: usize = (1..=max_length)
        .map(|length| usize::from(per_length[length]) << (max_length - length))
        .sum();
    for _ in 1 << max_length..space {
        let shorter = (1..max_length)
            .rfind(|length| per_length[*length] > 0)
            .expect("the limit leaves room for all");
        per_length[shorter] -= 1;
        per_length[shorter + 1] += 2;
        per_length[max_length] -= 1;
    }
    per_length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_that_want_long_codes_get_a_complete_code_within_the_limit() {
        let counts: [u32; 22] = std::array::from_fn(|symbol| 1 << symbol);
        for limit in [5, 7, 15] {
            let codes = codes(&counts, limit);
            assert_eq!(
                codes
                    .iter()
                    .map(|code| 1 << (limit - usize::from(code.length)))
                    .sum::<usize>(),
                1 << limit
            );
            assert!(codes.is_sorted_by_key(|code| std::cmp::Reverse(code.length)));
        }
    }
}
