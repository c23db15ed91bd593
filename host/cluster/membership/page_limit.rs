//! Shares `--max-pages` out among the nodes, so that together they never pass it.

use super::ClusterState;
use crate::member::FencingToken;

impl ClusterState {
    fn pages_fetched(&self) -> u64 {
        self.totals(|_| true).pages
    }

    /// Returns the pages left under the limit, or 0 if there is no limit.
    fn pages_left(&self) -> u64 {
        let limit = self.max_pages.unwrap_or(0);
        limit.saturating_sub(self.pages_fetched())
    }

    pub fn is_at_page_limit(&self) -> bool {
        self.max_pages
            .is_some_and(|limit| self.pages_fetched() >= limit)
    }

    /// Returns the pages under the limit that are neither fetched nor promised to another member.
    pub fn pages_available_to(&self, node: FencingToken) -> u64 {
        let mut available = self.pages_left();
        for (other, member) in &self.members {
            if *other != node {
                available = available.saturating_sub(member.allowance);
            }
        }
        available
    }

    /// Returns how many more pages to grant a member, to bring it up to an even share. `kept` is
    /// the unused allowance that it keeps.
    pub fn grantable_pages(&self, node: FencingToken, kept: u64) -> u64 {
        let even_share = self.pages_left().div_ceil(self.members.len().max(1) as u64);
        let target = self.pages_available_to(node).min(even_share);
        target.saturating_sub(kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::member::Member;

    #[test]
    fn allowances_never_add_up_to_more_than_the_limit_and_use_all_of_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut state = ClusterState::new();
        state.max_pages = Some(1000);
        for _ in 0..2000 {
            if state.members.len() < 5 {
                state.add_member(Member::default());
            }
            let node = *rng.choice(state.members.keys()).unwrap();
            let member = state.members.get_mut(&node).unwrap();
            let used = rng.u64(..=member.allowance);
            member.totals.pages += used;
            member.allowance -= used;
            let kept = member.allowance;
            let granted = state.grantable_pages(node, kept);
            state.members.get_mut(&node).unwrap().allowance += granted;
            if rng.u8(..20) == 0 {
                state.remove_member(node);
            }
            let promised: u64 = state.members.values().map(|member| member.allowance).sum();
            assert!(state.pages_fetched() + promised <= 1000);
        }
        assert!(state.is_at_page_limit());
    }
}
