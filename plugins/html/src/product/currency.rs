//! The signs and codes of currencies.

use crate::phrases::is_word_boundary;

const CODES: &str = "AED ARS AUD BDT BGN BHD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HRK \
    HUF IDR ILS INR ISK JOD JPY KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NZD OMR PEN PHP PKR PLN QAR \
    RON RSD RUB SAR SEK SGD THB TND TRY TWD UAH USD UYU VND ZAR";

/// The most letters in a sign, as in `Rs.` or `руб`.
const MAX_SIGN_CHARS: usize = 4;

/// A currency as it is written beside a number.
#[derive(Clone, Copy)]
pub struct Sign {
    /// Its ISO 4217 code, unless several currencies share the sign, as they do `$` and `kr`.
    pub code: Option<&'static str>,
    pub length: usize,
}

impl Sign {
    fn of(text: &str) -> Option<Self> {
        let code = match text {
            "$" | "＄" | "¥" | "￥" | "元" | "kr" | "kr." | "Kr" | "Kr." | "Rs" | "Rs." => None,
            "€" | "Euro" | "euro" => Some("EUR"),
            "£" => Some("GBP"),
            "US$" | "US $" => Some("USD"),
            "C$" | "C $" | "CA$" | "CDN$" => Some("CAD"),
            "A$" | "AU$" | "AU $" => Some("AUD"),
            "NZ$" => Some("NZD"),
            "HK$" => Some("HKD"),
            "NT$" => Some("TWD"),
            "S$" => Some("SGD"),
            "MX$" => Some("MXN"),
            "R$" => Some("BRL"),
            "S/" | "S/." => Some("PEN"),
            "Fr." | "SFr." => Some("CHF"),
            "₹" => Some("INR"),
            "円" => Some("JPY"),
            "₩" | "원" => Some("KRW"),
            "₽" | "руб" | "руб." | "р." => Some("RUB"),
            "₴" | "грн" => Some("UAH"),
            "₸" => Some("KZT"),
            "лв" | "лв." => Some("BGN"),
            "zł" => Some("PLN"),
            "Kč" => Some("CZK"),
            "Ft" => Some("HUF"),
            "kn" | "Kn" => Some("HRK"),
            "lei" | "Lei" => Some("RON"),
            "₺" | "TL" => Some("TRY"),
            "₪" => Some("ILS"),
            "₫" | "đ" => Some("VND"),
            "฿" | "บาท" => Some("THB"),
            "₱" => Some("PHP"),
            "₦" => Some("NGN"),
            "৳" => Some("BDT"),
            "Rp" | "Rp." => Some("IDR"),
            "RM" => Some("MYR"),
            "KD" => Some("KWD"),
            "ر.س" => Some("SAR"),
            "د.إ" => Some("AED"),
            _ if is_code(text) => Some(CODES.split(' ').find(|&code| code == text)?),
            _ => return None,
        };
        let length = text.len();
        Some(Self { code, length })
    }

    /// Returns the longest sign that starts `text`.
    pub fn starting(text: &str) -> Option<Self> {
        let ends = text.char_indices().map(|(at, c)| at + c.len_utf8());
        ends.take(MAX_SIGN_CHARS)
            .filter(|&end| is_word_boundary(text, end))
            .filter_map(|end| Self::of(&text[..end]))
            .last()
    }

    /// Returns the longest sign that ends `text`.
    pub fn ending(text: &str) -> Option<Self> {
        let starts = text.char_indices().rev().map(|(at, _)| at);
        starts
            .take(MAX_SIGN_CHARS)
            .filter(|&start| is_word_boundary(text, start))
            .filter_map(|start| Self::of(&text[start..]))
            .last()
    }
}

fn is_code(text: &str) -> bool {
    text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// Returns the code of a currency that structured data names by its code or its sign.
pub fn code_of(text: &str) -> Option<String> {
    let upper = text.trim().to_ascii_uppercase();
    match Sign::of(text.trim()) {
        Some(sign) => sign.code.map(String::from),
        None => is_code(&upper).then_some(upper),
    }
}
