//! The words by which APIs name what they do. Each list is words with spaces between them.

const READING: &str = "autocomplete browse fetch filter find get list load loadmore lookup more \
    msearch multisearch paginate queries query results search suggest suggestions";
const CHANGING: &str = "accept add approve buy cancel checkout clear confirm consent create \
    decline delete destroy dismiss downvote edit follow increment insert like login logout mark \
    modify mutate mutation patch pay publish purchase put register reject remove reset save send \
    set signin signout signup submit subscribe toggle unfollow unlike unsubscribe update upload \
    upsert upvote verify vote write";
const TRACKING: &str = "analytics beacon collect event impression impressions insights log \
    logging metrics pageview ping pixel rum telemetry track tracking";
/// The fields of a report on what a visitor does, without their hyphens and underscores.
const REPORT_FIELDS: &str = "event eventname eventtype";
/// The fields that say which part of a list is wanted, in the same form.
const PAGING_FIELDS: &str = "after cursor first from limit offset pageindex pagenumber pagesize \
    perpage rows size skip start take";
/// The other fields that a request for a list has. `page` is not enough, since trackers send it.
const LISTING_FIELDS: &str = "category facets fields filter filters keyword keywords lang \
    language locale order orderby page q query search sort sortby sortorder tag tags term where";

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Splits `getUser`, `get_user` or `get-user.php` into words in lower case.
pub fn of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_ascii_uppercase() && !previous.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphabetic() { c } else { ' ' });
        previous = c;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Returns a word of a name that is in a list. Two words may make one, as in `sign-out`.
fn find(name: &str, list: &str) -> Option<String> {
    let words = of(name);
    let pairs: Vec<_> = words.windows(2).map(<[String]>::concat).collect();
    let mut candidates = words.into_iter().chain(pairs);
    candidates.find(|word| is_among(word, list))
}

pub fn has_reading_word(name: &str) -> bool {
    find(name, READING).is_some()
}

pub fn changing_word(name: &str) -> Option<String> {
    find(name, CHANGING)
}

pub fn tracking_word(name: &str) -> Option<String> {
    find(name, TRACKING)
}

pub fn names_a_report(field: &str) -> bool {
    is_among(&of(field).concat(), REPORT_FIELDS)
}

/// Whether these are the fields of a request for one part of a list, and of nothing else.
pub fn asks_for_a_page<'a>(fields: impl Iterator<Item = &'a String>) -> bool {
    let names: Vec<_> = fields.map(|field| of(field).concat()).collect();
    let is_paging = |name: &String| is_among(name, PAGING_FIELDS);
    names.iter().any(is_paging)
        && names
            .iter()
            .all(|name| is_paging(name) || is_among(name, LISTING_FIELDS))
}

/// Returns the verb of an SQL statement that changes something, if the text has one.
pub fn sql_change(text: &str) -> Option<String> {
    let words = of(&text.to_lowercase());
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    let statements = [
        ("alter", "table"),
        ("create", "table"),
        ("delete", "from"),
        ("drop", "table"),
        ("insert", "into"),
        ("update", "set"),
    ];
    let (verb, _) = statements
        .into_iter()
        .find(|(verb, follower)| has(verb) && has(follower))?;
    Some(verb.into())
}
