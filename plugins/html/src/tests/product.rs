//! Tests of the `product` field.

use serde_json::{Value, json};

use super::support::export;

const CART: &str = "<button>Add to cart</button>";

fn product(html: &str) -> Value {
    let found = export(html);
    let json = found.fields.get("product");
    json.map_or(Value::Null, |json| serde_json::from_str(json).unwrap())
}

/// The product of a page that has `body` under its title.
fn lantern(body: &str) -> Value {
    product(&format!(
        "<title>Storm Lantern | Harbour Goods</title><nav>Basket: £3.00</nav><h1>Storm Lantern</h1>{body}"
    ))
}

fn script(json: Value) -> String {
    format!("<script type=application/ld+json>{json}</script>")
}

fn offering(offers: Value) -> String {
    script(json!({"@type": "Product", "name": "Storm Lantern", "offers": offers}))
}

fn cards(count: usize) -> String {
    let card = |n| {
        format!(
            "<li class=tile><a href=/p/{n}><img src={n}.png>Lamp {n}</a><p class=price>£1{n}.00</p>
            <p>SKU: OTHER-{n}<p>Sold out</p>{CART}"
        )
    };
    format!("<ul>{}</ul>", (0..count).map(card).collect::<String>())
}

#[track_caller]
fn check(body: &str, key: &str, expected: impl Into<Value>) {
    assert_eq!(lantern(body)[key], expected.into(), "{key} of {body}");
}

#[test]
fn json_ld_gives_every_key() {
    let graph = script(json!({"@graph": [
        {"@type": "Brand", "@id": "#maker", "name": "Reed &amp; Sons"},
        {"@type": "Offer", "@id": "#offer", "availability": "https://schema.org/SoldOut", "priceSpecification": [
            {"price": 30, "priceType": "https://schema.org/ListPrice"},
            {"price": 24.5, "priceCurrency": "gbp"},
        ]},
        {"@type": ["Product"], "name": "Storm Lantern", "sku": 4471, "gtin13": "4006381333931",
         "brand": {"@id": "#maker"}, "offers": {"@id": "#offer"}},
    ]}));
    let expected = json!({
        "name": "Storm Lantern", "brand": "Reed & Sons", "sku": "4471", "gtin": "4006381333931",
        "price": 24.50, "regular_price": 30, "currency": "GBP", "availability": "OutOfStock",
    });
    assert_eq!(lantern(&graph), expected);
}

#[test]
fn microdata_rdfa_and_open_graph_are_read() {
    let expected = json!({
        "name": "Storm Lantern", "sku": "SL-1", "price": 1299.9, "currency": "EUR", "availability": "OutOfStock",
    });
    let microdata = "<div itemscope itemtype=https://schema.org/Product><meta itemprop=sku content=sku:SL-1>
        <div itemprop=isRelatedTo itemscope itemtype=https://schema.org/Product><meta itemprop=sku content=X-9></div>
        <div itemprop=offers itemscope itemtype=https://schema.org/Offer><b itemprop=price>1.299,90</b>
        <meta itemprop=priceCurrency content=EUR><link itemprop=availability href=https://schema.org/OutOfStock>";
    let rdfa = "<div typeof=schema:Product><i property=schema:sku>SL-1</i><div property=schema:offers typeof=schema:Offer>
        <i property=schema:price content=1299.9>1.299,90 €</i><i property=schema:priceCurrency content=EUR></i>
        <link property=schema:availability href=https://schema.org/OutOfStock>";
    let open_graph = "<meta property=og:type content=product><meta property=product:price:amount content=1299,90>
        <meta property=product:price:currency content=EUR><meta property=og:availability content='out of stock'>
        <meta property=product:retailer_item_id content=SL-1>";
    for body in [microdata, rdfa, open_graph] {
        assert_eq!(lantern(body), expected, "{body}");
    }
}

#[test]
fn the_variant_is_the_one_shown_or_the_first_in_stock() {
    let variant =
        |sku, price, stock| json!({"sku": sku, "offers": {"price": price, "availability": stock}});
    let group = script(
        json!({"@type": "ProductGroup", "name": "Storm Lantern", "hasVariant": [
            variant("S", 10, "OutOfStock"), variant("M", 12, "InStock"), variant("L", 14, "InStock"),
        ]}),
    );
    check(&group, "sku", "M");
    check(&group, "availability", "InStock");
    check(&format!("{group}<p>$14.00"), "sku", "L");
    let range = json!({"@type": "AggregateOffer", "lowPrice": "9.5", "highPrice": "20"});
    check(&(offering(range) + CART), "price", 9.50);
}

#[test]
fn prices_are_read_as_each_locale_writes_them() {
    for (shown, price, currency) in [
        ("$1,299.00", "1299", None),
        ("$25 CAD", "25", Some("CAD")),
        ("1.299,95 €", "1299.95", Some("EUR")),
        ("1&nbsp;299,95&nbsp;zł", "1299.95", Some("PLN")),
        ("CHF 1'299.50", "1299.50", Some("CHF")),
        ("₹ 1,23,456", "123456", Some("INR")),
        ("12,800円", "12800", Some("JPY")),
        ("R$ 2.449", "2449", Some("BRL")),
        ("KWD 4.250", "4.25", Some("KWD")),
        ("349,- Kč", "349", Some("CZK")),
        ("19€99", "19.99", Some("EUR")),
        ("<i>£</i><b>19</b><sup>99</sup>", "19.99", Some("GBP")),
        (
            "<div>19</div><div>,99</div><div>€</div>",
            "19.99",
            Some("EUR"),
        ),
        ("Pack of 2 £30", "30", Some("GBP")),
    ] {
        let found = lantern(&format!("<div class=price>{shown}</div>{CART}"));
        assert_eq!(
            (&found["price"], &found["currency"]),
            (&price.parse().unwrap(), &json!(currency)),
            "{shown}"
        );
    }
}

#[test]
fn a_former_price_is_the_regular_one() {
    for former in [
        "<del>£40.00</del>",
        "<span class=oldPrice>£40.00</span>",
        "<span style='text-decoration: line-through'>£40.00</span>",
        "<p>RRP:</p><p>£40.00</p>",
    ] {
        let body = format!("{former}<p class=price>£30.00</p>{CART}");
        check(&body, "price", 30);
        check(&body, "regular_price", 40);
    }
    check(
        &format!("<p class=price><i>£40</i> <i>£30</i></p>{CART}"),
        "price",
        30,
    );
}

#[test]
fn other_sums_are_not_the_price() {
    for other in [
        "Save £10",
        "£4.95 delivery",
        "£10/month",
        "£25.00 ex VAT",
        "<span hidden>£20</span>",
    ] {
        check(
            &format!("<p class=price>{other}<p class=price>£30.00</p>{CART}"),
            "price",
            30,
        );
    }
}

#[test]
fn a_declared_price_gives_way_only_if_the_page_shows_it_wrong() {
    let price = |declared: &str, shown: &str, expected: u32| {
        check(
            &(offering(json!({"price": declared})) + shown),
            "price",
            expected,
        );
    };
    price("40", "<s>£40</s> £30", 30);
    price("3000", "<p>£30.00", 30);
    price("1.299", "<p>1.299 €", 1299);
    price("25", "<p class=price>£30.00", 30);
    price("0.00", &format!("<p>£30.00</p>{CART}"), 30);
    price("30", "<p>Gift box £3.00", 30);
}

#[test]
fn codes_are_found_by_their_labels() {
    let page = |body: &str| format!("<p class=price>£30</p>{CART}{body}");
    check(&page("<p>SKU: SL-100/B."), "sku", "SL-100/B");
    check(&page("<dl><dt>Art.-Nr.<dd>804.023"), "sku", "804.023");
    check(&page("<p>Артикул: <b>77120</b>"), "sku", "77120");
    check(&page("<p>〈商品編號：M672〉"), "sku", "M672");
    check(&page("<p>Réf : VE900"), "sku", "VE900");
    check(
        &page("<p>Maker's item number: 555<p>SKU: none"),
        "sku",
        Value::Null,
    );
    check(&page("<p>EAN: 4006381333931"), "gtin", "4006381333931");
    check(&page("<p>EAN: 4006381333932"), "gtin", Value::Null);
    let in_url_and_form =
        "<link rel=canonical href=/lantern/K7730021><input type=hidden value=K7730021>";
    check(&page(in_url_and_form), "sku", "K7730021");
}

#[test]
fn stock_comes_from_words_and_buttons() {
    let stock = |body: &str, expected: &str| {
        check(
            &format!("<p class=price>£30<p>SKU: SL-1</p>{body}"),
            "availability",
            expected,
        );
    };
    stock(CART, "InStock");
    stock("<p>Derzeit nicht verfügbar.", "OutOfStock");
    stock("<p>Non disponibile", "OutOfStock");
    stock(
        "<p>Sold out</p><button disabled>Add to cart</button>",
        "OutOfStock",
    );
    stock(&format!("<p>Large: sold out</p>{CART}"), "InStock");
    stock("<p style='display: none'>Sold out", "InStock");
    stock("<p>We will call you if it is out of stock", "InStock");
    let declared = offering(json!({"price": 30, "availability": "InStock"}));
    stock(&format!("{declared}<p>Sold out"), "OutOfStock");
}

#[test]
fn other_products_lend_nothing() {
    let expected =
        json!({"name": "Storm Lantern", "price": 30, "currency": "GBP", "availability": "InStock"});
    assert_eq!(
        lantern(&format!(
            "<div><p class=price>£30</p>{CART}</div>{}",
            cards(4)
        )),
        expected
    );
    let sold_out = "<p>Sold out<p>SKU: SL-1<form action=/cart/add></form><h2>Similar items</h2><p class=price>£12";
    check(sold_out, "availability", "OutOfStock");
    check(sold_out, "price", Value::Null);
}

#[test]
fn the_offer_may_follow_hidden_lines_and_other_products() {
    let offer = "<p class=price>£30</p><button>Add <b>to</b> cart</button>";
    check(&("<p hidden>Picture</p>".repeat(200) + offer), "price", 30);
    let similar = format!(
        "<div><h2>Similar items</h2>{}</div>",
        "<p class=price>£12</p>".repeat(4)
    );
    check(&format!("<p>SKU: SL-1</p>{similar}{offer}"), "price", 30);
}

#[test]
fn a_streamed_page_counts_as_shown() {
    let html = format!(
        "<title>Storm Lantern</title><div hidden><h1>Storm Lantern</h1><p>£30</p>{CART}</div>"
    );
    assert_eq!(product(&html)["price"], 30);
}

#[test]
fn pages_that_are_not_one_product_have_no_field() {
    let offer = json!({"@type": "Product", "name": "Storm Lantern", "offers": {"price": 30}});
    let plan = |price| {
        format!("<div><h3>Plan</h3><p class=price>${price}/month</p><a href=/buy>Buy now</a></div>")
    };
    for body in [
        cards(6),
        plan(9) + &plan(29),
        "<p>It sold for <b>£30</b> in 1950, and has been out of stock since.".into(),
        "<pre>$ 30</pre><button>Add to cart</button>".into(),
        script(json!({"@type": "ItemList", "itemListElement": [{"item": offer}]})),
        script(json!([{"@type": "NewsArticle"}, offer])),
        script(json!({"@type": "Product", "name": "Anchor Chain", "offers": {"price": 30}})),
        script(
            json!({"@type": "Product", "name": "Storm Lantern", "aggregateRating": {"ratingValue": 5}}),
        ),
    ] {
        assert_eq!(lantern(&body), Value::Null, "{body}");
    }
}

#[test]
fn a_page_without_text_keeps_what_it_declares() {
    let html = script(json!({"@type": "Product", "offers": {"price": "7"}}));
    assert_eq!(
        product(&html),
        json!({"price": 7, "availability": "InStock"})
    );
}

#[test]
fn any_mix_of_fragments_gives_a_positive_price_or_none() {
    let fragments = "<b>|</b>|<p class=price>|<del>|<h1>|<input type=submit value='Buy 1'>|€|$|kr|円|1|25|000|\
        99999999999999999999|.|,| |\u{a0}|\u{200e}|-|:|：|İ|ẞ|SKU|Артикул|sold out|<i itemprop=price>";
    let fragments: Vec<_> = fragments.split('|').collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut priced = 0;
    for _ in 0..2_000 {
        let length = random.usize(..300);
        let body: String = (0..length)
            .map(|_| fragments[random.usize(..fragments.len())])
            .collect();
        if let Some(price) = lantern(&format!("{CART}{body}"))["price"].as_f64() {
            assert!(price > 0.0, "{price} in {body}");
            priced += 1;
        }
    }
    assert!(priced > 100);
}
