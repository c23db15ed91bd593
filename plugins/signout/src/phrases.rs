//! The phrases that sites use for signing out, in many languages.

use std::collections::HashSet;
use std::sync::LazyLock;

/// Phrases that seldom mean anything else, so a user's name may follow them.
const UNAMBIGUOUS: &str = "log out, log off, sign out, sign off, log me out, sign me out, end session, end my session, \
    abmelden, ausloggen, jetzt abmelden, sitzung beenden, \
    déconnexion, se déconnecter, me déconnecter, déconnecter, déconnectez-vous, fermer la session, \
    cerrar sesión, cerrar la sesión, cierra sesión, finalizar sesión, desconectarse, tanca la sessió, \
    terminar sessão, encerrar sessão, finalizar sessão, sair da conta, deslogar, \
    disconnetti, disconnettiti, uitloggen, afmelden, log uit, logga ut, logg ut, log ud, log af, kirjaudu ulos, \
    wyloguj, wyloguj się, odhlásit, odhlásit se, odhlásiť, odhlásiť sa, kijelentkezés, deconectare, odjava, \
    çıkış yap, oturumu kapat, αποσύνδεση, đăng xuất, log keluar, \
    выйти из системы, выйти из аккаунта, выйти из учётной записи, выход из системы, завершить сеанс, \
    تسجيل الخروج, تسجيل خروج, התנתק, התנתקות, लॉग आउट, साइन आउट, ออกจากระบบ, \
    ログアウト, ログアウトする, サインアウト, ログオフ, 로그아웃, 退出登录, 退出登入, 退出登錄, 安全退出, 登出, 注销, 註銷";

/// Phrases that are also the everyday words for leaving, so they count only by themselves.
const AMBIGUOUS: &str = "abmeldung, salir, desconectar, sair, esci, çıkış, keluar, выйти, выход, вийти, вихід, изход, خروج, 退出";

/// The most words in any phrase.
pub const MAX_WORDS: usize = 4;

static UNAMBIGUOUS_SET: LazyLock<HashSet<String>> =
    LazyLock::new(|| UNAMBIGUOUS.split(',').map(normalise).collect());
static AMBIGUOUS_SET: LazyLock<HashSet<String>> =
    LazyLock::new(|| AMBIGUOUS.split(',').map(normalise).collect());

/// Keeps only the letters and digits, in lower case and without accents, so that `Log_Out` and
/// `log out` are the same.
pub fn normalise(text: &str) -> String {
    text.chars()
        .flat_map(char::to_lowercase)
        .filter(|character| character.is_alphanumeric())
        .map(without_accent)
        .collect()
}

/// Whether the text is a phrase that seldom means anything but signing out.
pub fn is_unambiguous(normalised: &str) -> bool {
    UNAMBIGUOUS_SET.contains(normalised)
}

/// Whether the text is any phrase for signing out, even an ambiguous one.
pub fn is_phrase(normalised: &str) -> bool {
    is_unambiguous(normalised) || AMBIGUOUS_SET.contains(normalised)
}

/// Removes the accent from a letter. It covers only the letters that the phrases have.
fn without_accent(letter: char) -> char {
    match letter {
        'á' | 'ã' | 'ă' | 'ấ' => 'a',
        'ç' => 'c',
        'đ' => 'd',
        'é' | 'ę' => 'e',
        'ı' => 'i',
        'ó' => 'o',
        'ş' => 's',
        'ť' => 't',
        'ύ' => 'υ',
        'ё' => 'е',
        _ => letter,
    }
}
