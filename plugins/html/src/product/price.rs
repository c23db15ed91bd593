//! Picks the product's price from the sums that a page shows.

use super::amount::{Amount, SEAM};
use super::lines::Line;
use super::money::{Sum, sums};
use super::view::{Button, View};
use super::vocabulary::{
    OTHER_SUM_AFTER, OTHER_SUM_BEFORE, PRICE_LABEL, REGULAR_PRICE_LABEL, WITHOUT_TAX,
};

/// The most text beside a sum that is read as its label. More than that is prose.
const MAX_LABEL_BYTES: usize = 48;
/// The most lines between a price and the former one that it replaces.
const MAX_PAIR_LINES: usize = 4;
const MAX_PRICES: usize = 128;
const MIN_SCORE: f32 = -2.5;

/// A price near the title.
#[derive(Clone, Copy)]
pub struct Price {
    pub amount: Amount,
    pub currency: Option<&'static str>,
    pub line: usize,
    /// How far it is from the title.
    pub distance: usize,
    /// Whether its markup or its label names it as a price.
    pub is_named: bool,
    pub is_by_button: bool,
    is_former: bool,
    score: f32,
}

impl Price {
    /// The distance from the title within which most prices are.
    pub const NEAR: usize = 16;
}

pub struct Prices {
    own: Vec<Price>,
    /// Every number near the title, whatever it was taken for.
    numbers: Vec<Amount>,
    /// How many prices of other products come after the title and before any of its own.
    pub foreign_before_own: usize,
}

impl Prices {
    pub fn of(view: &View, buttons: &[Button]) -> Self {
        let mut own: Vec<Price> = Vec::new();
        let mut numbers = Vec::new();
        let mut foreign_before_own = 0;
        for (index, line) in view.near() {
            let mut label_start = 0;
            for sum in sums(&line.text) {
                numbers.push(sum.amount);
                let part = line.part_at(sum.first_digit);
                let is_bare = part.traits.is_price && stands_alone(line, &sum);
                if (sum.sign.is_none() && !is_bare) || own.len() == MAX_PRICES {
                    continue;
                }
                let label = label_of(view, index, label_start..sum.range.start);
                label_start = sum.range.end;
                if view.is_foreign(part) {
                    let has_own = own.last().is_some_and(|price| price.line >= view.title);
                    foreign_before_own += usize::from(index > view.title && !has_own);
                } else {
                    own.extend(judge(view, buttons, index, label, &sum));
                }
            }
        }
        // A page tends to repeat its own price, as beside the button.
        for index in 0..own.len() {
            let amount = own[index].amount;
            let copies = own.iter().filter(|other| other.amount == amount).count();
            own[index].score += 0.4 * (copies.min(3) - 1) as f32;
        }
        Self {
            own,
            numbers,
            foreign_before_own,
        }
    }

    fn current(&self) -> impl Iterator<Item = &Price> {
        self.own.iter().filter(|price| !price.is_former)
    }

    /// Returns the likeliest price to be the one that is paid now.
    pub fn best(&self) -> Option<Price> {
        let likely = self.current().filter(|price| price.score >= MIN_SCORE);
        let best = likely.min_by(|a, b| b.score.total_cmp(&a.score))?;
        // A style sheet may be all that strikes out the higher of two neighbours.
        let reduced = self.current().find(|other| {
            other.line.abs_diff(best.line) <= 1
                && other.currency == best.currency
                && other.score > best.score - 0.5
                && other.amount < best.amount
                && other.amount.times(4) > best.amount
        });
        Some(*reduced.unwrap_or(best))
    }

    pub fn shows(&self, amount: Amount) -> bool {
        self.current().any(|price| price.amount == amount)
    }

    pub fn mentions(&self, amount: Amount) -> bool {
        self.numbers.contains(&amount)
    }

    /// Returns the former price that is shown beside `amount`.
    pub fn regular(&self, amount: Amount) -> Option<Amount> {
        let is_beside = |former: &Price| {
            self.current().any(|price| {
                price.amount == amount && price.line.abs_diff(former.line) <= MAX_PAIR_LINES
            })
        };
        let mut formers = self.own.iter().filter(|price| price.is_former);
        let former = formers.find(|former| former.amount > amount && is_beside(former))?;
        Some(former.amount)
    }

    /// Returns how many different current prices there are.
    pub fn variety(&self) -> usize {
        let mut amounts: Vec<_> = self.current().map(|price| price.amount).collect();
        amounts.sort_unstable();
        amounts.dedup();
        amounts.len()
    }
}

/// Whether a number is all of its text node, or all but a dash for the cents.
fn stands_alone(line: &Line, sum: &Sum) -> bool {
    let rest = line.text[sum.range.end..].trim_start_matches([',', '.', '-', '–', ' ', SEAM]);
    rest.is_empty()
        && line
            .parts()
            .any(|(_, range)| range.start == sum.first_digit)
}

/// Returns the words before a sum: those in `range`, or else a label on the line before.
fn label_of<'a>(view: &View<'a>, index: usize, range: std::ops::Range<usize>) -> &'a str {
    if range.end == 0
        && index > 0
        && index - 1 != view.title
        && let previous = &view.lines[index - 1].folded
        && previous.len() <= MAX_LABEL_BYTES
        && !previous.contains(|c: char| c.is_ascii_digit())
        && (previous.ends_with(':') || REGULAR_PRICE_LABEL.is_in(previous))
    {
        return previous;
    }
    &view.lines[index].folded[range]
}

/// Rates a sum as the product's price, unless it is plainly something else.
fn judge(view: &View, buttons: &[Button], index: usize, label: &str, sum: &Sum) -> Option<Price> {
    let line = &view.lines[index];
    let traits = line.part_at(sum.first_digit).traits;
    let after = line.folded[sum.range.end..].replace("/ ", "/");
    let after = after.trim_start();
    let is_negative = line.text[..sum.range.start].ends_with(['-', '−']);
    if traits.is_other_sum
        || is_negative
        || OTHER_SUM_BEFORE.is_in(label)
        || OTHER_SUM_AFTER.prefix_of(after).is_some()
    {
        return None;
    }
    // The options and the quantity come between a price and its button.
    let is_by_button = buttons.iter().any(|button| {
        view.lines_between(index, button.line) <= if button.line > index { 10 } else { 2 }
    });
    let is_prose =
        label.len() > MAX_LABEL_BYTES || (!label.is_empty() && after.len() > 2 * MAX_LABEL_BYTES);
    let is_named = traits.is_price || (!is_prose && PRICE_LABEL.is_in(label));
    let weights = [
        (is_named, 1.5),
        (traits.is_current, 0.7),
        (is_by_button, 0.7),
        (sum.sign.is_none(), -1.0),
        (traits.is_link, -1.5),
        (
            WITHOUT_TAX
                .prefix_of(after.trim_start_matches('('))
                .is_some(),
            -1.5,
        ),
        (traits.is_hidden, -2.5),
        (is_prose, -2.5),
    ];
    let evidence: f32 = weights.iter().filter(|w| w.0).map(|w| w.1).sum();
    Some(Price {
        amount: sum.amount,
        currency: sum.sign.and_then(|sign| sign.code),
        line: index,
        distance: view.distance(index),
        is_named,
        is_by_button,
        is_former: traits.is_former || REGULAR_PRICE_LABEL.is_in(label),
        score: evidence - (1.0 + view.distance(index) as f32 / 4.0).ln(),
    })
}
