//! One pass over a page, for what bears on signing in.

use html5gum::{DefaultEmitter, Token, Tokenizer};

use crate::address::{Address, is_sign_out_label};
use crate::form::{Form, Tag, attribute};

const MAX_FORMS: usize = 8;
const MAX_SIGN_IN_LINKS: usize = 16;
const MAX_TEXT_BYTES: usize = 2000;

#[derive(Default)]
pub struct Outline {
    pub title: String,
    /// The text of every `h1`.
    pub headlines: String,
    pub base: Option<String>,
    /// The forms that have a password field.
    pub forms: Vec<Form>,
    /// The text of the first element that is marked as an error.
    pub notice: Option<String>,
    pub sign_in_links: Vec<Address>,
    pub offers_sign_out: bool,
    pub text_bytes: usize,
}

impl Outline {
    pub fn of(html: &str) -> Self {
        let mut emitter = DefaultEmitter::default();
        emitter.naively_switch_states(true);
        let mut reader = Reader::default();
        for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
            match token {
                Token::StartTag(tag) => reader.start(&tag),
                Token::EndTag(tag) => reader.end(&tag.name),
                Token::String(text) => reader.text(&String::from_utf8_lossy(&text)),
                _ => {}
            }
        }
        reader.end_form();
        reader.outline
    }
}

/// What the text that comes next belongs to.
#[derive(Default)]
enum Within {
    #[default]
    Page,
    Code,
    Title,
    Headline,
    /// A link or a button.
    Control,
    /// The last field of the open form.
    FieldValue,
}

struct OpenNotice {
    element: Vec<u8>,
    /// How many elements of that name are open.
    depth: usize,
    text: String,
}

#[derive(Default)]
struct Reader {
    outline: Outline,
    form: Option<Form>,
    within: Within,
    /// True in a `select` that is the last field of the open form.
    is_in_select: bool,
    notice: Option<OpenNotice>,
}

impl Reader {
    fn start(&mut self, tag: &Tag) {
        self.start_notice(tag);
        match tag.name.as_slice() {
            b"script" | b"style" | b"noscript" => self.within = Within::Code,
            b"title" if self.outline.title.is_empty() => self.within = Within::Title,
            b"h1" => self.within = Within::Headline,
            b"base" if self.outline.base.is_none() => self.outline.base = attribute(tag, "href"),
            b"a" => {
                self.within = Within::Control;
                self.add_target(attribute(tag, "href"));
            }
            b"form" if self.form.is_none() => {
                self.add_target(attribute(tag, "action"));
                self.form = Some(Form::new(tag));
            }
            b"input" => _ = self.add_field(tag),
            b"button" => {
                self.within = Within::Control;
                self.add_field(tag);
            }
            b"select" => {
                self.is_in_select = self.add_field(tag) && attribute(tag, "form").is_none()
            }
            b"textarea" if self.add_field(tag) && attribute(tag, "form").is_none() => {
                self.set_value(None);
            }
            b"option" if self.is_in_select => {
                let is_first = self.last_value().is_some_and(|value| value.is_none());
                if is_first || attribute(tag, "selected").is_some() {
                    self.set_value(attribute(tag, "value"));
                }
            }
            _ => {}
        }
    }

    fn add_target(&mut self, url: Option<String>) {
        let Some(address) = url.as_deref().map(Address::of) else {
            return;
        };
        self.outline.offers_sign_out |= address.names_sign_out();
        if address.names_sign_in() && self.outline.sign_in_links.len() < MAX_SIGN_IN_LINKS {
            self.outline.sign_in_links.push(address);
        }
    }

    fn add_field(&mut self, tag: &Tag) -> bool {
        let owner = match attribute(tag, "form") {
            None => self.form.as_mut(),
            id => (self.form.iter_mut().chain(&mut self.outline.forms)).find(|form| form.id == id),
        };
        owner.is_some_and(|form| form.add(tag))
    }

    fn last_value(&mut self) -> Option<&mut Option<String>> {
        Some(&mut self.form.as_mut()?.fields.last_mut()?.value)
    }

    /// Without a value, the element's text is the value.
    fn set_value(&mut self, value: Option<String>) {
        if value.is_none() {
            self.within = Within::FieldValue;
        }
        if let Some(last) = self.last_value() {
            *last = Some(value.unwrap_or_default());
        }
    }

    fn start_notice(&mut self, tag: &Tag) {
        if let Some(notice) = &mut self.notice {
            notice.depth += usize::from(notice.element == **tag.name);
            return;
        }
        let is_block = matches!(tag.name.as_slice(), b"div" | b"p" | b"span" | b"ul");
        let is_marked = |name| {
            attribute(tag, name).is_some_and(|value| {
                (["error", "alert", "danger"].iter()).any(|word| value.contains(word))
            })
        };
        if self.outline.notice.is_none()
            && is_block
            && ["class", "id", "role"].into_iter().any(is_marked)
        {
            self.notice = Some(OpenNotice {
                element: tag.name.to_vec(),
                depth: 1,
                text: String::new(),
            });
        }
    }

    fn text(&mut self, text: &str) {
        match self.within {
            Within::Code => return,
            Within::Title => return append(&mut self.outline.title, text),
            Within::Headline => append(&mut self.outline.headlines, text),
            Within::Control => self.outline.offers_sign_out |= is_sign_out_label(text),
            Within::FieldValue => {
                self.within = Within::Page;
                if let Some(value) = self.last_value() {
                    *value = Some(text.trim().into());
                }
            }
            Within::Page => {}
        }
        self.outline.text_bytes += text.trim().len();
        if let Some(notice) = &mut self.notice {
            append(&mut notice.text, text);
        }
    }

    fn end(&mut self, name: &[u8]) {
        match name {
            b"form" => self.end_form(),
            b"select" => self.is_in_select = false,
            b"script" | b"style" | b"noscript" | b"title" | b"h1" | b"a" | b"button"
            | b"textarea" | b"option" => self.within = Within::Page,
            _ => {}
        }
        if let Some(notice) = &mut self.notice {
            notice.depth -= usize::from(notice.element == name);
        }
        if let Some(notice) = self.notice.take_if(|notice| notice.depth == 0) {
            let words: Vec<_> = notice.text.split_whitespace().collect();
            self.outline.notice = (!words.is_empty()).then(|| words.join(" "));
        }
    }

    fn end_form(&mut self) {
        if let Some(form) = self.form.take()
            && form.has_password()
            && self.outline.forms.len() < MAX_FORMS
        {
            self.outline.forms.push(form);
        }
    }
}

fn append(text: &mut String, more: &str) {
    let room = MAX_TEXT_BYTES.saturating_sub(text.len());
    text.push_str(&more[..more.floor_char_boundary(room)]);
}
